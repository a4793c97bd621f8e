"""Every command and public function, timed small and at ten times the size: `python -m benchmarks.speed`."""

"""From a flight's logs to a page, a Tacview recording and a table. Nothing here needs JSBSim or PyTorch."""

from onboard.core import jit


def test_a_kernels_cache_goes_stale_with_any_module_below_it(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_ROOT", tmp_path)
    (package := tmp_path / "onboard").mkdir()
    (package / "top.py").write_text("from onboard.middle import (\n    thing,\n)\n")
    (package / "middle.py").write_text("from onboard import bottom\n")

    def stamp(**files):
        for name, text in files.items():
            (package / f"{name}.py").write_text(text)
        jit._imports.cache_clear()
        return jit.source_stamp.__wrapped__(package / "top.py")

    first = stamp(bottom="LIMIT = 1\n", other="")
    assert stamp(other="unrelated = 1\n") == first
    assert stamp(bottom="LIMIT = 2\n") != first


def test_kernels_use_that_stamp():
    from onboard.guidance import actions

    assert actions.steer._cache._impl.locator.get_source_stamp() == jit.source_stamp(jit.Path(actions.__file__))

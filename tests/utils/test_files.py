import os

import pytest

from fsearch.utils.files import replace_atomically


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_replacement_keeps_mode_and_is_never_wider(tmp_path, monkeypatch, mode):
    path, initial_modes, fchmod = tmp_path / "result", [], os.fchmod
    path.touch()
    path.chmod(mode)

    def record_mode(descriptor, new_mode):
        initial_modes.append(os.fstat(descriptor).st_mode & 0o777)
        fchmod(descriptor, new_mode)

    monkeypatch.setattr(os, "fchmod", record_mode)
    with replace_atomically(path) as file:
        file.write(b"new")
    assert initial_modes == [mode & 0o600]
    assert (path.stat().st_mode & 0o777, path.read_bytes()) == (mode, b"new")

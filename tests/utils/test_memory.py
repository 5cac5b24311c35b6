import psutil
import pytest

from fsearch.utils import memory


@pytest.mark.parametrize(
    ("membership", "limit_path"),
    [
        ("0::/", "memory.max"),
        ("0::/job/step", "job/memory.max"),
        ("5:cpu,cpuacct:/other\n4:memory:/job/step", "memory/job/step/memory.limit_in_bytes"),
        ("4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
    ],
)
def test_cgroup_limit_bounds_available_memory(tmp_path, monkeypatch, membership, limit_path):
    limit = psutil.Process().memory_info().rss + 50_000_000
    files = {"cgroup": membership, "job/step/memory.max": "max", limit_path: limit}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP_PATH", tmp_path / "cgroup")
    assert memory.get_available_memory() == pytest.approx(50e6, abs=10e6)

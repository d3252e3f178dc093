import os
import shutil
import signal
import socket
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

from onh_core.study.results import Receipt, Store

DIES_WHILE_WRITING_S05 = """
import os, signal
import onh.cli, onh.results
write_report = onh.results.write.write_report
def write(path, analysis):
    return os.kill(os.getpid(), signal.SIGKILL) if path.parent.name == "s05" else write_report(path, analysis)
onh.results.write.write_report = write
onh.cli.main()
"""
launch = partial(subprocess.run, capture_output=True, text=True, timeout=300)


def test_a_kill_at_any_step_of_replacing_leaves_one_whole_result(tmp_path, monkeypatch):
    def publish(store, text):
        def write(folder):
            for name in ("one", "two"):
                (folder / name).write_text(text)

        store.publish(Receipt("source", text, {"scan": "a"}), write)

    store, steps = Store(tmp_path / "out"), count()
    with store.claimed():
        publish(store, "old")
        (store.out / "a/notes").write_text("mine")
        with monkeypatch.context() as patch:
            # A copy made before each step is what a kill at that moment would leave.
            for name in ("rename", "unlink", "rmdir", "write_text"):
                step = getattr(Path, name)

                def copied_first(*arguments, step=step, **options):
                    shutil.copytree(store.out, tmp_path / f"killed{next(steps)}")
                    return step(*arguments, **options)

                patch.setattr(Path, name, copied_first)
            publish(store, "new")

    keys = []
    for out in tmp_path.glob("killed*"):
        with Store(out).claimed():
            keys.append(key := Store(out).receipt("a").key)
        assert {path.name: path.read_text() for path in out.glob("a/[!.]*")} == {
            "one": key,
            "two": key,
            "notes": "mine",
        }
        assert not list(out.glob(".onh/*/*"))
    assert set(keys) == {"old", "new"}


def test_after_a_killed_rank_torchrun_finishes_as_a_clean_run_would(run, write_scan, out, tmp_path, contents):
    for index in range(24):
        write_scan(f"in/s{index:02}.npy", index)
    (tmp_path / "in/s30.nii").write_bytes(b"junk")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    command = ["-m", "onh", "analyze", str(tmp_path / "in"), "--out", str(out), "--device", "cpu"]
    env = os.environ | {"OMP_NUM_THREADS": "1"} | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    group = env | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2"}
    arguments = [sys.executable, "-c", DIES_WHILE_WRITING_S05, *command[2:]]
    with subprocess.Popen(arguments, env=group | {"RANK": "1"}) as doomed:
        leader = launch([sys.executable, *command], env=group | {"RANK": "0"})
    assert doomed.returncode == -signal.SIGKILL and "error: Another rank ended early" in leader.stderr
    finished = {path: path.stat().st_mtime_ns for path in out.glob("s*/measures.json")}
    assert len(finished) == 14 and not (out / "s05").exists()

    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    again = launch([sys.executable, *torchrun, *command], env=env)
    assert again.returncode and again.stderr.count("s30.nii: does not start") == 1
    assert again.stdout.count("10 analysed, 14 finished earlier, 1 failed") == 1
    assert finished == {path: path.stat().st_mtime_ns for path in finished}

    run(tmp_path / "in", out=tmp_path / "clean")
    shared, clean = contents(out), contents(tmp_path / "clean")
    assert {path for path in shared.keys() ^ clean.keys() if "written" not in path.parts} == set()
    # The count of threads may change a last bit, which the rounded tables do not show.
    assert shared[Path("index.html")] == clean[Path("index.html")]

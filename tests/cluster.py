"""A standalone Spark cluster on loopback. The benchmarks use this too."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from browsing import free_port


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for one in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                one.kill()
    process.wait()


@contextlib.contextmanager
def standalone_cluster(folder, memory="1g"):
    """A master and two workers of one core each, on loopback. Yields the master's URL and the workers."""
    import pyspark

    home, port = Path(pyspark.__file__).parent, free_port()
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    environment["SPARK_DAEMON_JAVA_OPTS"] = "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1"

    def launch(role, *arguments):
        command = [
            home / "bin/spark-class",
            f"org.apache.spark.deploy.{role}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            "0",
            *arguments,
        ]
        return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    url, processes = f"spark://127.0.0.1:{port}", [launch("master.Master", "--port", str(port))]
    try:
        while not any(one.laddr.port == port for one in psutil.Process(processes[0].pid).net_connections()):
            time.sleep(0.1)
        processes += [
            launch("worker.Worker", "--cores", "1", "--memory", memory, "--work-dir", folder / f"worker-{n}", url)
            for n in (1, 2)
        ]
        yield url, processes[1:]
    finally:
        for process in processes:
            kill_tree(process)

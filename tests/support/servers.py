"""Real servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import time

from tests.support.needs import ROOT, program


def until(condition, patience_s=90):
    """The condition's first true value. Patience is long: this is no test of speed."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program in the background, with its output in a file."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = list(map(str, command)), log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )

    @property
    def output(self):
        return self.log.read_text()

    def send(self, number):
        self.process.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        self.send(number)
        return self.process.wait(60)

    def kill(self):
        return self.stop(signal.SIGKILL)


class Mosquitto(Process):
    def __init__(self, folder, lines="allow_anonymous true", port=None):
        self.port, self.config = port or free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{lines}\n")
        super().__init__([program("mosquitto"), "-c", self.config], folder / "mosquitto.log")

    @classmethod
    def deployed(cls, folder):
        """With deploy/'s own configuration, on loopback. Each user's password is `secret`."""
        shutil.copy(ROOT / "deploy/mosquitto/acl", folder)
        (folder / "passwords").write_text("garden:secret\ndashboard:secret\nhomeassistant:secret\n")
        subprocess.run(
            [program("mosquitto_passwd"), "-U", folder / "passwords"],
            check=True,
            capture_output=True,
        )
        text = (ROOT / "deploy/mosquitto/mosquitto.conf").read_text().replace("listener 1883", "")
        return cls(
            folder,
            text.replace("/mosquitto/config", str(folder)).replace("/mosquitto/data", str(folder)),
        )

    def login(self, user, password="secret"):
        return f"mqtt://{user}:{password}@127.0.0.1:{self.port}"

    def start(self):
        super().start()
        until(lambda: is_open(self.port))


class Pulse(Process):
    """A sound server whose null sink `mic` is a microphone called `testmic`."""

    def __init__(self, folder):
        self.env = {
            **os.environ,
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            "PULSE_SERVER": f"unix:{folder}/s",
        }
        (folder / ".asoundrc").write_text(
            'pcm.testmic { type pulse device mic.monitor hint { show on description "test mic" } }\n'
        )
        flags = "-n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --disable-shm=yes --realtime=no --high-priority=no"
        sinks = (
            f"module-null-sink sink_name={name} rate=48000 channels=1 norewinds=1"
            for name in ("other", "mic")
        )
        modules = (
            f"--load={module}"
            for module in (
                f"module-native-protocol-unix socket={folder}/s auth-anonymous=1",
                *sinks,
            )
        )
        super().__init__(
            [program("pulseaudio"), *flags.split(), *modules], folder / "pulse.log", env=self.env
        )
        until(
            lambda: (
                b"mic.monitor" in self.run([program("pactl"), "list", "short", "sources"]).stdout
            )
        )

    def run(self, command, **options):
        return subprocess.run(command, env=self.env, capture_output=True, **options)

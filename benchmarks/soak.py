"""A station under strain. Each command prints what it measured."""

import json
import os
import random
import signal
import socket
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks.support import RATE_HZ, lateness_s, looped, memory_mb, sound
from monitor import topics
from monitor.audio.decode import Block
from monitor.audio.feeds import Feed
from monitor.cli.assembly import assembled
from monitor.mqtt.broker import Broker
from monitor.mqtt.publisher import Publisher
from monitor.settings import MqttSettings, Settings
from monitor.station.clock import Clock
from monitor.station.folder_scan import FINAL_S
from monitor.station.live import LiveSource
from monitor.store import stations
from monitor.store.database import Store, reader
from monitor.store.outbox import Outbox
from monitor.store.query import DetectionQuery
from monitor.store.reports import bodies as stored_bodies
from tests.support import ROOT, SONGPOST, Listener, Mosquitto, Process, Pulse, song, until, write
from tests.toys import report

app = typer.Typer()


@contextmanager
def scene():
    """A scratch folder, and a way to start things that end with it."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:

        def keep(thing):
            stack.callback(getattr(thing, "kill", None) or thing.close)
            return thing

        yield Path(scratch), keep


def station(folder, *arguments, **options):
    return Process(
        [
            *SONGPOST,
            "run",
            "--station",
            "garden",
            "--port",
            0,
            "--data-dir",
            folder / "data",
            *arguments,
        ],
        folder / "station.log",
        **options,
    )


class AudioClock(Clock):
    """Time passes as fast as audio is heard."""

    heard_s = 0.0
    began_s = time.time()

    def steady_s(self):
        return self.heard_s

    def wall_s(self):
        return self.began_s + self.heard_s


class Loop(Feed):
    is_finite = True

    def __init__(self, wave, days, clock):
        whole_seconds = len(wave) // RATE_HZ
        self.wave = wave[: whole_seconds * RATE_HZ].reshape(whole_seconds, RATE_HZ, 1)
        self.seconds = round(days * 86_400)
        self.clock = clock

    def blocks(self):
        for second in range(self.seconds):
            self.clock.heard_s += 1
            yield Block(self.wave[second % len(self.wave)], RATE_HZ)


@app.command()
def week(days: float = 7, model: str = "starter"):
    """The Jura day, over and over, through a live source, the store, clips and a real broker."""
    with scene() as (folder, keep):
        broker = keep(Mosquitto(folder))
        clock = AudioClock()
        readings = {}  # megabytes by hour
        feed = Loop(sound("day"), days, clock)

        def read_memory(each):
            if each.offset_s % 3600 == 0 and each.offset_s:
                readings[each.offset_s / 3600] = (
                    psutil.Process().memory_info().rss - feed.wave.nbytes
                ) / 1e6

        settings = Settings(
            model=model,
            mqtt={"url": broker.url},
            dashboard={"port": 0},
            clips={"quota_mb": 100},
            data_dir=folder / "data",
        )
        began_s = time.monotonic()
        with assembled(
            settings,
            lambda _, window_plan, *__: [LiveSource("mic", feed, window_plan, clock)],
            read_memory,
            clock=clock,
        ) as running:
            running.run()
            totals = {
                kind: round(seconds) for kind, seconds in running.tracked[0].effort.totals.items()
            }
            print(
                f"{days:g} days in {time.monotonic() - began_s:.0f} s: {totals}, {running.tracked[0].detections} detections, backlog {running.outbox.backlog}"
            )
        values = list(readings.values())
        print(
            f"memory after the first hour {values[0]:.0f} MB; lowest {min(values):.0f}, highest {max(values):.0f}, last {values[-1]:.0f}"
        )
        print("each twelfth hour:", [round(value) for value in values[::12]])


@app.command()
def kills(daemon: int = 100, broker: int = 50):
    """`kill -9` at random, with deploy/'s own Mosquitto configuration."""
    with scene() as (folder, keep):
        server = keep(Mosquitto.deployed(folder))
        heard = keep(Listener(server.port, "dashboard"))
        source = write(folder / "a.wav", song()[: RATE_HZ * 9 // 2])
        looped(song(), folder / "card", 400, 40)
        time.sleep(FINAL_S)  # so that each short life of the daemon takes the files for finished
        running = keep(
            station(
                folder,
                "--config",
                ROOT / "deploy/songpost.yaml",
                "--mqtt",
                server.login("garden"),
                "--source",
                folder / "card",
                "--source",
                source,
                "--workers",
                1,
            )
        )
        victims = [running] * daemon + [server] * broker
        random.seed(0)
        random.shuffle(victims)
        for victim in victims:
            starts = running.output.count("keeps its records")
            time.sleep(random.uniform(0, 0.7))
            victim.kill()
            victim.start()
            if victim is running:
                until(lambda starts=starts: running.output.count("keeps its records") > starts)
                time.sleep(random.uniform(0.2, 0.8))
        time.sleep(5)
        running.stop()
        running.command = [
            *running.command[: running.command.index("--source") + 1],
            str(folder / "empty"),
        ]
        (folder / "empty").mkdir()
        healths = len(heard.on("/health"))
        running.start()
        until(lambda: any(not each["backlog"] for each in heard.on("/health")[healths:]), 600)
        running.stop()
        time.sleep(3)
        db = reader(folder / "data")
        stored = {
            json.loads(body)["id"]: body
            for body in stored_bodies(db, DetectionQuery(stations.every(db)))
        }
        bodies = defaultdict(set)  # that arrived, by id
        for text in heard.texts("/detections"):
            bodies[json.loads(text)["id"]].add(text)
        places = [
            (each["file"], each["offset_s"])
            for each in map(json.loads, stored.values())
            if each["source"] == "folder"
        ]
        print(
            f"{len(stored)} stored, {len(stored.keys() - bodies.keys())} never arrived, {len(heard.texts('/detections')) - len(bodies)} arrived again"
        )
        print(
            f"{sum(texts != {stored.get(key)} for key, texts in bodies.items())} ids stand for two reports; {len(places) - len(set(places))} intervals were stored twice"
        )
        summaries = {each["id"]: each for each in heard.on("/summary")}
        counted = sum(sum(each["counts"].values()) for each in summaries.values())
        detections = sum(len(json.loads(body)["detections"]) for body in stored.values())
        print(f"the summaries that arrived count {counted} of {detections} detections")


@app.command()
def backlog(messages: int = 70_000):
    """A long outage, emptied into Mosquitto with its default queue of 1,000."""
    with scene() as (folder, keep), Store(folder / "data") as store:
        outbox = Outbox(store)
        broker = keep(Mosquitto(folder))
        topic = topics.of_source(topics.ANY, topics.ANY, "detections")
        heard = keep(Listener(broker.port, topic=topic))
        for number in range(messages):
            outbox.add_report(report(number))
            if number % 5000 == 0 or number == messages - 1:
                outbox.commit()
        began_s = time.monotonic()
        publisher = Publisher(outbox, Broker.of(MqttSettings(url=broker.url)), "backlog")
        publisher.thread.start()
        until(lambda: len(heard.messages) >= messages, messages / 100)
        publisher.close(1)
        numbers = [int(each["id"], 16) for each in heard.on("/detections")]
        in_order = numbers == list(range(messages))
        print(
            f"{len(heard.messages)} arrived in {time.monotonic() - began_s:.0f} s, in order: {in_order}"
        )


def cpu_s(processes):
    return sum(each.cpu_times().user + each.cpu_times().system for each in processes)


@app.command()
def microphone(seconds: int = 60, model: str = "starter"):
    """One PortAudio source: a quiet night, then a bird, then a shutdown with everything hung."""
    with scene() as (folder, keep):
        pulse = keep(Pulse(folder))
        broker = keep(Mosquitto(folder))
        heard = keep(Listener(broker.port))
        mute = keep(socket.create_server(("127.0.0.1", 0)))  # a camera that never answers
        night = write(folder / "night.wav", sound("day")[: (seconds + 10) * RATE_HZ])
        flags = ["--source", "mic:testmic", "--mqtt", broker.url, "--model", model]
        running = keep(station(folder, *flags, env=pulse.env))
        player = keep(Process(["paplay", "-d", "mic", night], folder / "play.log", env=pulse.env))
        time.sleep(10)
        parent = psutil.Process(running.process.pid)
        family = [parent, *parent.children(recursive=True)]
        before_s = cpu_s(family)
        time.sleep(seconds)
        print(f"quiet night: {(cpu_s(family) - before_s) / seconds:.2%} of a core")
        player.process.wait()
        pulse.run(["paplay", "-d", "mic", write(folder / "bird.wav", np.tile(song(), 4))])
        time.sleep(5)
        print(
            f"memory of all processes: {sum(each.memory_info().rss for each in family) / 1e6:.0f} MB resident; reports arrive at most {max(lateness_s(heard)):.2f} s after their interval"
        )
        running.stop()
        running.command += ["--source", f"rtsp://127.0.0.1:{mute.getsockname()[1]}/"]
        for trouble in (signal.SIGSTOP, signal.SIGKILL):
            pulse.send(signal.SIGCONT)
            running.start()
            time.sleep(6)
            pulse.send(signal.SIGSTOP)
            broker.send(trouble)
            time.sleep(1)
            began_s = time.monotonic()
            status = running.stop()
            print(
                f"shutdown with two hung sources and the broker after {trouble.name}: {time.monotonic() - began_s:.1f} s, status {status}"
            )


@app.command()
def crowd(sources: int = 64, seconds: int = 60):
    """Many dawn choruses at their own pace, all with the same interval edges."""
    with scene() as (folder, keep):
        broker = keep(Mosquitto(folder))
        heard = keep(Listener(broker.port))
        files = looped(sound("dawn"), folder / "in", sources, seconds)
        os.sync()
        running = keep(
            station(
                folder,
                "--mqtt",
                broker.url,
                *(word for file in files for word in ("--source", file)),
            )
        )
        time.sleep(seconds - 5)
        memory = memory_mb(running.process.pid)
        running.process.wait()
        until(lambda: heard.texts("/status")[-1] == "offline")
        summaries = until(lambda: heard.on("/summary"))
        late_s = lateness_s(heard)
        listened_s = sum(each["analysed_s"] + each["gated_s"] for each in summaries)
        print(
            f"{sources} sources in {memory:.0f} MB: listened to {listened_s:.0f} of {sources * seconds} s; 99 % of {len(late_s)} reports within {np.percentile(late_s, 99):.2f} s; clips dropped: {heard.on('/health')[-1]['clips_dropped']}"
        )


if __name__ == "__main__":
    app()

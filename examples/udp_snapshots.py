"""A server and a client over UDP on loopback, with simulated loss, jitter and a teleport.

Run `python examples/udp_snapshots.py angle.png` to plot the true and the displayed angle.
"""

import argparse
import heapq
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from matplotlib.figure import Figure

from versors import quat, realtime

DT, TICKS_PER_SNAPSHOT, FRAME_SECONDS = 1 / 60, 3, 1 / 120
LOSS, LATENCY, JITTER = 0.2, 0.03, 0.05
TELEPORT_DEGREES = 120
HEADER = struct.Struct("<BHd")  # packing version, sequence, time
ENTITY = np.dtype([("id", "<u2"), ("epoch", "u1"), ("position", "<f4", 3), ("rotation", "u1", 6)])


def encode(simulation, epoch):
    entities = np.zeros(1, ENTITY)
    entities["epoch"], entities["position"] = epoch, (90 * epoch, 0, 0)
    entities["rotation"] = realtime.pack(simulation.rotations, 48)
    sequence = simulation.tick // TICKS_PER_SNAPSHOT % 2**16
    header = HEADER.pack(realtime.PACKING_VERSION, sequence, simulation.tick * DT)
    return header + entities.tobytes()


def decode(packet):
    version, sequence, server_time = HEADER.unpack_from(packet)
    entities = np.frombuffer(packet, ENTITY, offset=HEADER.size)
    rotations = realtime.unpack(entities["rotation"], 48, version=version, on_invalid="nan")
    return realtime.Snapshot(
        sequence, server_time, entities["id"], entities["position"], rotations, entities["epoch"]
    )


def degrees(q):
    return np.degrees(quat.to_rotvec(q)[0, 2])


def play(ticks):
    """The server's game. Yields the time, the angle and perhaps a packet, for each tick."""
    simulation, epoch = realtime.Simulation(quat.identity(), DT), 0
    while simulation.tick < ticks:
        simulation.set_angular_velocity([0, 0, 1.5 * np.cos(4 * simulation.tick * DT)])
        simulation.step()
        if simulation.tick == ticks // 2:
            simulation.apply_delta(quat.from_rotvec([0, 0, np.radians(TELEPORT_DEGREES)]))
            epoch += 1
        packet = None if simulation.tick % TICKS_PER_SNAPSHOT else encode(simulation, epoch)
        yield simulation.tick * DT, degrees(simulation.rotations), packet


def serve(connection, ticks):
    """Run the game in real time, and send its packets as a poor network would."""
    rng, stepper = np.random.default_rng(1), realtime.Stepper(DT)
    game, truth, in_flight, last = play(ticks), [], [], time.monotonic()
    while len(truth) < ticks or in_flight:
        now = time.monotonic()
        for _ in range(min(stepper.due(now - last), ticks - len(truth))):
            server_time, angle, packet = next(game)
            truth.append((server_time, angle))
            if packet and rng.random() > LOSS:
                heapq.heappush(in_flight, (now + LATENCY + JITTER * rng.random(), packet))
        while in_flight and in_flight[0][0] <= now:
            connection.send(heapq.heappop(in_flight)[1])
        last = now
        time.sleep(0.002)
    return np.array(truth)


def watch(connection, finished):
    """The client: take in what has arrived, then draw a frame."""
    buffer, shown = realtime.SnapshotBuffer(), []
    connection.setblocking(False)
    while not finished():
        try:
            packet = connection.recv(2048)
        except BlockingIOError:
            frame = buffer.sample(time.monotonic())
            if len(frame.ids):
                shown.append((frame.time, degrees(frame.rotations), frame.positions[0, 0]))
            time.sleep(FRAME_SECONDS)
        else:
            buffer.receive(decode(packet), time.monotonic())
    return np.array(shown), buffer


def warm_up():
    """Kernels compile on first use, which is better done before the clock runs."""
    buffer = realtime.SnapshotBuffer()
    for server_time, _, packet in play(2 * TICKS_PER_SNAPSHOT):
        if packet:
            buffer.receive(decode(packet), server_time)
            degrees(buffer.sample(server_time).rotations)


def run(seconds):
    warm_up()
    with (
        socket.socket(type=socket.SOCK_DGRAM) as server,
        socket.socket(type=socket.SOCK_DGRAM) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        for end in (server, client):
            end.bind(("127.0.0.1", 0))
        server.connect(client.getsockname())
        client.connect(server.getsockname())
        serving = pool.submit(serve, server, round(seconds / DT))
        shown, buffer = watch(client, serving.done)
        return serving.result(), shown, buffer


def plot(truth, shown, path):
    figure = Figure((9, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*truth.T, "o", color="0.8", markersize=6, label="true, at each tick")
    axes.plot(*shown[:, :2].T, ".", markersize=3, label="displayed, in each frame")
    axes.set(xlabel="server time, seconds", ylabel="degrees about z")
    axes.legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", help="the image to write")
    parser.add_argument("--seconds", type=float, default=6, help="how long to run, 1 to 600")
    options = parser.parse_args()
    if not 1 <= options.seconds <= 600:
        parser.error(f"--seconds must be from 1 to 600, got {options.seconds}")
    truth, shown, buffer = run(options.seconds)
    plot(truth, shown, options.plot)
    between = np.count_nonzero((shown[:, 2] > 0) & (shown[:, 2] < 90))
    print(f"{len(shown)} frames, {between} inside the teleport; delay {buffer.delay:.3f} s")
    print(buffer.counters)

"""Long motion capture, and a very large character."""

import numpy as np

import versors
from versors import quat


def lengthened(source, path, repeats):
    """A BVH file that plays `source` several times over."""
    header, rest = source.read_text().split("Frames:")
    count, step, rows = rest.split("\n", 2)
    with path.open("w") as file:
        file.write(f"{header}Frames: {int(count) * repeats}\n{step}\n")
        file.writelines([rows] * repeats)
    return path


def long_capture(source, frames):
    """The clip of a BVH file over and over, with noise so that no frame repeats, and with a spike
    on each joint so that cleaning has to make every channel anew."""
    character, rng = versors.load(source), np.random.default_rng(16)
    keys = character.clips[0].channels
    times, channels = np.arange(frames) * keys[0].times[1], []
    for channel in keys:
        values = np.resize(channel.values, (frames, channel.values.shape[1]))
        noise = rng.normal(0, 1e-4, (frames, 3))
        noise[frames // 2] = 1
        if channel.path == "rotation":
            values = quat.multiply(values, quat.from_rotvec(noise))
        else:
            values += noise
        channels.append(channel.replace(times=times, values=values))
    return character.replace(clips=[versors.Clip(channels, "take")])


def large_character(vertices=200_000, joints=300, clips=200):
    """Tubes on chains of ten joints, with four influences a vertex. Each clip of two seconds turns
    every joint, and the clips range from gentle to violent."""
    rng, limbs = np.random.default_rng(16), joints // 10
    numbers = np.arange(10 * limbs)
    parents = np.where(numbers % 10, numbers - 1, numbers // 30 * 10 + numbers % 7)
    parents[0], offsets = -1, np.tile([0, 0.1, 0], (len(numbers), 1))
    rotations = quat.identity(len(numbers))
    rotations[::10] = quat.from_rotvec(rng.normal(0, 0.8, (limbs, 3)))
    skeleton = versors.Skeleton(parents, offsets, rotations)
    world = skeleton.pose().world

    around = 32
    rings = vertices // (limbs * around)
    along, angle = np.meshgrid(np.linspace(0, 10, rings), np.arange(around) * 2 * np.pi / around)
    along, angle = along.T.ravel(), angle.T.ravel()
    tube = np.column_stack([0.03 * np.cos(angle), 0.1 * along, 0.03 * np.sin(angle)])
    nearest = np.clip(np.rint(along).astype(int) - 2, 0, 6)[:, None] + np.arange(4)
    weights = np.exp(-2 * (along[:, None] - nearest - 0.5) ** 2)
    a = np.arange((rings - 1) * around)
    b = a - a % around + (a + 1) % around
    faces = np.column_stack([a, a + around, b, b, a + around, b + around]).reshape(-1, 3)
    skin = versors.Skin(
        np.concatenate([tube @ m[:3, :3].T + m[:3, 3] for m in world[::10]]).astype(np.float32),
        np.concatenate([nearest + first for first in numbers[::10]]),
        np.tile(weights / weights.sum(axis=1, keepdims=True), (limbs, 1)),
    )
    triangles = np.concatenate([faces + k * len(tube) for k in range(limbs)])
    mesh = versors.Mesh(
        skin, node=0, triangles=triangles, joint_nodes=numbers, inverse_bind=np.linalg.inv(world)
    )

    def clip(name):
        times = np.arange(61) / 30
        rates, phases = rng.uniform(1, 6, (2, len(numbers), 1, 3))
        sizes = rng.uniform(0.1, 0.7) * rng.uniform(0, 1, rates.shape)
        turns = quat.from_rotvec(sizes * np.sin(rates * times[:, None] + phases))
        keys = quat.multiply(rotations[:, None], turns)
        return versors.Clip(versors.Channel.many(numbers, "rotation", times, keys), name)

    return versors.Character(skeleton, [mesh], [clip(f"clip {k}") for k in range(clips)])

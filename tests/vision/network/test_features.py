import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.network.features import FEATURES, features_of, pack_cubes
from edge.vision.ops.grey import to_grey
from edge.vision.ops.susan import edges_of, susan

CUBES = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 64), np.uint8)


def plain_susan(grey, step=10, max_alike=5):
    out = np.zeros_like(grey)
    if min(grey.shape) >= 3:
        masks = np.lib.stride_tricks.sliding_window_view(grey.astype(int), (3, 3))
        out[1:-1, 1:-1] = (np.abs(masks - masks[..., 1:2, 1:2]) <= step).sum((2, 3)) <= max_alike
    return out


def plain_features(bgr):
    def cells(plane):
        return plane.astype(int).reshape(len(plane) // 4, 4, -1, 4).swapaxes(1, 2)  # row, column, y, x

    grey = to_grey(bgr).astype(int)
    padded = np.pad(grey, ((0, 0), (4, 4)), "edge")

    def beside(offset):
        return padded[:, 4 + offset : 4 + offset + grey.shape[1]]

    def down_columns(plane):
        return np.minimum(cells(np.maximum(plane, 0)).sum(2), 255)

    def valley(reach):
        return down_columns(np.minimum(beside(-reach), beside(reach)) - grey).max(2)

    g = cells(grey)
    upper, inner, lower = ((g[:, :, n] + g[:, :, n + 1] + 1) // 2 for n in range(3))
    total = (upper + lower).sum(2)
    sums = [cells(bgr[..., n]).sum((2, 3)) for n in range(3)]
    blue, green, red = ((each + 8) // 16 for each in sums)
    planes = [
        *((upper + lower)[..., n] + 64 - (total + 2) // 4 for n in range(4)),
        64 + (2 * upper.sum(2) - total) // 4,
        64 + (2 * inner.sum(2) - total) // 4,
        64 + (2 * (upper[..., :2] + lower[..., 2:]).sum(2) - total) // 2,
        g.max((2, 3)) - (total + 4) // 8,
        *(valley(1), valley(2) // 2, valley(4) // 2),
        down_columns(grey - np.maximum(beside(-2), beside(2))).max(2) // 2,
        down_columns(np.abs(grey - beside(-1))).sum(2) // 4,
        np.minimum(np.abs(np.diff(g, axis=2)).sum(2), 255).sum(2) // 4,
        7 * cells(plain_susan(grey)).sum((2, 3)),
        total // 16,
        32 + 3 * (sums[2] - sums[1]) // 64,
        24 + 3 * (sums[1] - sums[0]) // 64,
        red - cells(bgr[..., 2]).min((2, 3)),
        blue - cells(bgr[..., 0]).min((2, 3)),
        *(cube[red // 4, green // 4, blue // 4] // 2 for cube in CUBES),
    ]
    return np.clip(np.stack(planes, -1), 0, 127)


def picture(seed, rows, columns, contrast):
    rng = np.random.default_rng(seed)
    shade = rng.integers(0, 256, 3) + rng.normal(0, contrast, (rows, columns, 3))
    return np.clip(shade, 0, 255).astype(np.uint8)


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 80), st.sampled_from([3, 20, 300]))
def test_features_equal_their_plain_twin(seed, rows, columns, contrast):
    bgr = picture(seed, 4 * rows, 4 * columns, contrast)
    found, plain = features_of(bgr, pack_cubes(CUBES)), plain_features(bgr)
    assert [name for n, name in enumerate(FEATURES) if not np.array_equal(found[..., n], plain[..., n])] == []


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 150), st.integers(0, 127), st.integers(1, 8))
def test_susan_equals_its_plain_twin(seed, rows, columns, step, max_alike):
    grey = picture(seed, rows, columns, step + 1)[..., 0].copy()
    assert np.array_equal(susan(grey, np.ones_like(grey), step, max_alike), plain_susan(grey, step, max_alike))


@given(st.integers(0, 999), st.integers(0, 9), st.integers(0, 9))
def test_the_edges_of_some_rows_are_those_of_the_whole_picture(seed, one, other):
    grey, (start, stop) = picture(seed, 9, 70, 20)[..., 0].copy(), sorted((one, other))
    assert np.array_equal(edges_of(grey, start, stop), plain_susan(grey)[start:stop])

"""Shows a picture at the working scale as other lamps and cameras would. Each step returns a new picture."""

import functools

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator

from edge.synthetic.brush import Brush, log_uniform, noise, ramp, wander
from edge.vision.evidence import PIXEL_MM

_TINT_OF_DETAIL = (-0.3, 0.0, 0.15)  # how far the blue, green and red of softwood lie from its grey
_LEVELS = np.arange(256)[:, None, None]
_NOISE_SHAPE = (1024, 2048)  # more than any crop has rows, or bytes in a row, behind the finest sensor


def _table(levels: np.ndarray) -> np.ndarray:
    return np.clip(levels + 0.5, 0, 255).astype(np.uint8)


def shaded(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """Uneven light, or the shadow of a guide, a roller or a hand."""
    (rows, columns, _), bgr, style = bgr.shape, bgr.copy(), rng.random()
    if style < 0.3:
        amount = 0.35 * noise(rng, bgr.shape, log_uniform(rng, 40, 150), log_uniform(rng, 50, 300))
    elif style < 0.45:
        amount = ramp(noise(rng, bgr.shape, 60, 80), log_uniform(rng, 0.3, 1.5))
    else:
        angle = rng.choice((0, np.pi)) if style < 0.82 else rng.uniform(0, 2 * np.pi)
        across = (np.arange(columns, dtype=np.float32) - columns * rng.random()) * PIXEL_MM[0]
        along = (np.arange(rows, dtype=np.float32)[:, None] - rows * rng.random()) * PIXEL_MM[1]
        inside_mm = across * float(np.cos(angle)) + along * float(np.sin(angle)) + 0.2 * wander(rng, rows, 80)
        if rng.random() < 0.25:
            inside_mm = rng.uniform(8, 40) - np.abs(inside_mm)
        amount = ramp(inside_mm, log_uniform(rng, 2.5, 30))
    gain = rng.uniform(0.5, 0.9) ** (1 + rng.normal(0, 0.04, 3))
    Brush.on_all(bgr, np.ones((rows, columns), bool)).tint(amount, gain)
    return bgr


def under_like_lamp(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """The same line on another day."""
    gains = np.exp(rng.normal(0, 0.08)) * (rng.uniform(0.82, 1.18, 3) if rng.random() < 0.35 else np.ones(3))
    return cv2.LUT(bgr, _table(170 * (_LEVELS / 170) ** np.exp(rng.normal(0, 0.07)) * gains))


def recoloured(bgr: np.ndarray, wood: np.ndarray, rng: Generator) -> np.ndarray:
    """Another species or white balance: clear wood, now of the colour `wood`, gets any from red to cold white."""
    while True:
        hue = np.array([np.clip(rng.normal(0.78, 0.24), 0.12, 1.12), 1, np.clip(rng.lognormal(0.16, 0.19), 0.88, 1.9)])
        target = hue / hue.max() * rng.triangular(125, 225, 250)
        if target[1] > 135 or target[0] < 0.8 * target[2]:  # Dull grey wood is stained wood.
            break
    saturation, neutral = rng.uniform(0.2, 1.4), 160
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * neutral / np.maximum(wood, 20)
    curve = (_LEVELS / neutral) ** np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.07, 3))
    return cv2.LUT(cv2.transform(bgr, mixing), _table(curve * target))


def tone_mapped(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """A camera's curve: steep in the shadows, with a shoulder that flattens pale wood."""
    level, slope = 180, log_uniform(rng, 0.5, 1.4)
    power = rng.triangular(max(slope, 0.8), 2.2, 2.6)
    light, shoulder = (_LEVELS[:, 0, 0] / level) ** power, 1 - slope / power
    return cv2.LUT(bgr, _table(level * rng.uniform(0.9, 1.12) * light / (1 - shoulder + shoulder * light)))


def with_crisp_colour(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """JPEG smears colour, and a camera's own frames do not: give fine detail the tint of wood again."""
    grey, strength = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), rng.uniform(0.6, 1.8)
    detail = cv2.subtract(grey, cv2.GaussianBlur(grey, (7, 7), 1.6), dtype=cv2.CV_16S)
    tints = cv2.merge([(detail * np.float32(strength * share)).astype(np.int16) for share in _TINT_OF_DETAIL])
    return cv2.add(bgr, tints, dtype=cv2.CV_8U)


@functools.cache
def _noise_sheet() -> np.ndarray:
    """Cutting a piece from this is many times quicker than drawing new numbers."""
    return np.random.default_rng(0).standard_normal(_NOISE_SHAPE, np.float32)


def _grain(rng: Generator, rows: int, columns: int) -> np.ndarray:
    top, left = rng.integers(np.array(_noise_sheet().shape) - (rows, columns))
    return _noise_sheet()[top : top + rows, left : left + columns]


def with_noise(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """A little fresh noise, as between two frames of one thing."""
    grain = _grain(rng, len(bgr), bgr[0].size).reshape(bgr.shape)
    return cv2.addWeighted(bgr, 1, grain, rng.uniform(0.5, 3), 0, dtype=cv2.CV_8U)


def through_sensor(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """An area sensor: square pixels behind a Bayer filter, with noise."""
    size, pixel_mm = bgr.shape[1::-1], rng.triangular(0.28, 0.48, 0.68)
    columns, rows = (max(round(px * mm / pixel_mm), 4) for px, mm in zip(size, PIXEL_MM, strict=True))
    light = cv2.resize(bgr, (columns, size[1]), interpolation=cv2.INTER_AREA)
    light = cv2.resize(light, (columns, rows), interpolation=cv2.INTER_CUBIC)
    mosaic = light[..., 1].copy()
    mosaic[1::2, ::2], mosaic[::2, 1::2] = light[1::2, ::2, 0], light[::2, 1::2, 2]
    grain = _grain(rng, rows, columns) * np.sqrt(mosaic + np.float32(15))
    mosaic = cv2.addWeighted(mosaic, 1, grain, rng.uniform(0.03, 0.45), 0, dtype=cv2.CV_8U)
    light = cv2.cvtColor(mosaic, cv2.COLOR_BayerGRBG2BGR if rng.random() < 0.7 else cv2.COLOR_BayerGRBG2BGR_EA)
    light = cv2.resize(light, (columns, size[1]), interpolation=cv2.INTER_AREA)
    return cv2.resize(light, size, interpolation=cv2.INTER_CUBIC if rng.random() < 0.5 else cv2.INTER_LINEAR)


def refocused(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """Sharpened, as webcams and phones do, or a little soft."""
    radius_px = log_uniform(rng, 0.7, 2.5)
    sharpen = rng.uniform(0.2, 1.1) if rng.random() < 0.65 else -min(rng.uniform(0.5, 1.2) / radius_px, 1)
    soft = cv2.GaussianBlur(bgr, (9, 3), radius_px, sigmaY=max(0.4 * radius_px, 0.6))
    return cv2.addWeighted(bgr, 1 + sharpen, soft, -sharpen, 0)


def compressed(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(bgr, int(rng.integers(75, 96)), "BGR", "420"), "BGR")

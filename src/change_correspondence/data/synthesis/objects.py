"""Pastes objects into a stage: some as changes, and some as decoys that look just like them."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import (
    frame_box,
    local_scale,
    project_boxes,
    project_points,
    rotation,
    scaling,
    size_of,
    translation,
    warp,
)
from ..photos import PhotoCollection
from . import marks
from .light import expose
from .randomness import log_uniform, shade
from .stage import AFTER, BEFORE, MIN_CONTRAST, Sprite, Stage

Shift = tuple[float, float]
SMALLEST, LARGEST = 8, 0.68  # an object's side in pixels, and as a share of the frame's
MARKS = {"stain": marks.stain, "crack": marks.crack, "text": marks.text}
REPLACEMENTS = {"replaced": 0.6, "recoloured": 0.25, "reworded": 0.15}


class Paster:
    """Objects of one pair tend to share a size and a sun, and often stand next to each other."""

    def __init__(self, rng: Generator, photos: PhotoCollection, stage: Stage) -> None:
        self.rng, self.photos, self.stage = rng, photos, stage
        self.largest = LARGEST * np.sqrt(stage.size[0] * stage.size[1])
        self.usual_side = log_uniform(rng, 14, 0.85 * self.largest if stage.ground is None else 55)
        self.sun = (rng.normal(0, 0.7), rng.uniform(-0.4, 0.4)) if rng.random() < 0.4 else None
        # The shadow under a solid thing, seen from above, is its own shape moved a little.
        self.underside = (rng.uniform(-0.35, 0.35), rng.uniform(0, 0.2)) if rng.random() < 0.4 else None
        self.darkness = rng.uniform(0.2, 0.85)
        self.is_glossy = rng.random() < 0.12
        self.last: tuple[np.ndarray, np.ndarray] | None = None

    def cutout(self) -> np.ndarray:
        if self.rng.random() < 0.06:
            return marks.plain_shape(self.rng)
        # Large objects need cutouts with the detail to match.
        options = [self.photos.random_cutout(self.rng) for _ in range(1 + int(self.usual_side // 45))]
        cutout = max(options, key=np.size)
        if self.rng.random() < 0.5:
            cutout = cv2.flip(cutout, 1)
        relit = cv2.cvtColor(expose(self.rng, cv2.cvtColor(cutout, cv2.COLOR_RGBA2RGB), 0.7), cv2.COLOR_RGB2RGBA)
        relit[..., 3] = cutout[..., 3]
        return relit

    def pose(self, cutout: np.ndarray) -> np.ndarray:
        """A matrix that puts `cutout` somewhere in `before`."""
        rng, source = self.rng, np.array(size_of(cutout))
        side = np.clip(self.usual_side * np.exp(rng.normal(0, 0.4)), SMALLEST, self.largest)
        factor = min(side / np.sqrt(source.prod()), 2.5)
        scale = factor * np.exp(rng.normal(0, 0.12, 2))
        center, extent = rng.beta(1.2, 1.2, 2) * self.stage.size, source * scale
        if self.last and rng.random() < 0.35:
            center = self.last[0] + rotation(rng.uniform(0, 360))[:2, 0] * (extent + self.last[1]) * rng.uniform(
                0.35, 0.65
            )
        elif self.stage.ground is not None and len(spots := np.argwhere(self.stage.ground[::4, ::4])):
            center = 4 * spots[rng.integers(len(spots))][::-1] - (0, 0.4 * extent[1])
        elif rng.random() < 0.12:  # only just in the frame
            axis, beyond = rng.integers(2), rng.uniform(-0.1, 0.35)
            center[axis] = rng.choice([-beyond * extent[axis], self.stage.size[axis] + beyond * extent[axis]])
        self.last = center, extent
        turn = rng.uniform(-180, 180) if rng.random() < 0.1 else rng.normal(0, 4)
        return translation(*center) @ rotation(turn) @ scaling(*scale) @ translation(*-source / 2)

    def pose_in(self, side: int, cutout: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """Where an object posed in `before` shows in view `side`."""
        stage, rng = self.stage, self.rng
        if side == BEFORE:
            return pose
        if not stage.parallax:
            return stage.plane @ pose
        # A solid object stays upright while its ground turns, and shows a slightly different face.
        foot = project_points(np.array(size_of(cutout)) * (0.5, 0.9), pose)
        scale = np.clip(local_scale(stage.plane, foot), 0.5, 2) * np.exp(rng.normal(0, 0.007 * stage.parallax, 2))
        there = project_points(foot, stage.plane) + rng.normal(0, 0.15 * stage.parallax, 2)
        turn = rotation(rng.normal(0, 0.4 * stage.parallax))
        return translation(*there) @ turn @ scaling(*scale) @ translation(*-foot) @ pose

    def sprite(self, side: int, cutout: np.ndarray, pose: np.ndarray, softness: float) -> Sprite | None:
        """None if it would be out of sight or hide much of a changed object."""
        sprite = Sprite.place(cutout, pose, self.stage.size, softness)
        if sprite is None or not sprite.solid.any():
            return None
        owners = self.stage.owners[side]
        for number, hidden in enumerate(np.bincount(owners[sprite.window][sprite.solid])):
            if number and hidden and hidden > 0.3 * np.count_nonzero(owners == number):
                return None
        return sprite

    def cast_shadow(self, side: int, cutout: np.ndarray, pose: np.ndarray) -> None:
        """Neither the shadow nor the reflection is part of the object's box."""
        view, height, unit = self.stage.views[side], cutout.shape[0], min(size_of(cutout))

        def on_the_ground(lean: float, length: float, softness: float, shift: Shift = (0, 0)) -> Sprite | None:
            flatten = np.array([[1, lean, shift[0] * unit], [0, length, shift[1] * unit + height], [0, 0, 1]])
            return Sprite.place(cutout, pose @ flatten @ translation(0, -height), self.stage.size, softness)

        if self.sun and abs(self.sun[1]) > 0.05 and (shadow := on_the_ground(*self.sun, self.rng.uniform(0.7, 3))):
            view[shadow.window] = shade(view[shadow.window], 1 - shadow.alpha * 0.8 * self.darkness)
        if self.underside and (
            shadow := on_the_ground(0, self.rng.uniform(0.35, 0.9), self.rng.uniform(0.5, 2), self.underside)
        ):
            view[shadow.window] = shade(view[shadow.window], 1 - shadow.alpha * self.darkness)
        if self.is_glossy and (reflection := on_the_ground(0, -0.8, 2)):
            reflection.alpha *= np.linspace(0.4, 0, len(reflection.alpha), dtype=np.float32)[:, None]
            reflection.draw(view)

    def softness(self) -> float:
        return self.rng.choice([0, 0.5, 0.9])

    def change(self, side: int, cutout: np.ndarray, pose: np.ndarray, number: int, flat: bool = False) -> None:
        pose = self.pose_in(side, cutout, pose)
        if sprite := self.sprite(side, cutout, pose, self.softness()):
            difference = cv2.absdiff(sprite.color, self.stage.views[side][sprite.window])
            if max(cv2.mean(difference, sprite.solid.view(np.uint8))) * sprite.alpha.max() > MIN_CONTRAST:
                if not flat:
                    self.cast_shadow(side, cutout, pose)
                self.stage.draw(side, sprite, number)

    def add_or_remove(self) -> None:
        cutout = self.cutout()
        if self.rng.random() < 0.13:
            cutout = marks.half_hidden(self.rng, cutout)
        self.change(int(self.rng.integers(2)), cutout, self.pose(cutout), self.stage.new_change())

    def move(self) -> None:
        """An object that went elsewhere, which is two changes."""
        cutout = self.cutout()
        pose = self.pose(cutout)
        for side, at in zip(self.rng.permutation(2), (pose, self.beside(cutout, pose) @ pose), strict=True):
            self.change(int(side), cutout, at, self.stage.new_change())

    def thin_out(self) -> None:
        """One of several identical objects, as on a shelf."""
        cutout = self.cutout()
        pose = self.pose(cutout)
        step = self.beside(cutout, pose)
        for times in (1, -1, 2)[: self.rng.integers(1, 4)]:
            self.keep_at(cutout, np.linalg.matrix_power(step, times) @ pose)
        self.change(int(self.rng.integers(2)), cutout, pose, self.stage.new_change())

    def beside(self, cutout: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """A step that takes an object clear of its own place, and further than parallax would."""
        box = project_boxes(frame_box(size_of(cutout)), pose)
        direction = rotation(self.rng.choice([0, 180]) + self.rng.normal(0, 35))[:2, 0]
        reach = (box[2:] - box[:2] + 2 * self.stage.parallax) * log_uniform(self.rng, 1, 3)
        return translation(*direction / np.abs(direction).max() * reach)

    def mark(self, style: str | None = None) -> None:
        cutout = MARKS[style or self.rng.choice(list(MARKS))](self.rng)
        self.change(int(self.rng.integers(2)), cutout, self.pose(cutout), self.stage.new_change(), flat=True)

    def replace(self, style: str | None = None) -> None:
        """Another object in the same place, the same one in another colour, or a sign with other words."""
        rng, first = self.rng, self.cutout()
        style = style or rng.choice(list(REPLACEMENTS), p=list(REPLACEMENTS.values()))
        if style == "replaced":
            second = self.cutout()
        elif style == "recoloured":
            second = marks.recolored(rng, first)
        else:
            first, second = marks.reworded_sign(rng)
        cutouts = [first, second][:: rng.choice([1, -1])]
        pose, number = self.pose(cutouts[0]), self.stage.new_change()
        sizes = np.array([size_of(cutout) for cutout in cutouts])
        stretch = sizes[0] / sizes[1]
        stretch = np.sqrt(stretch * np.sqrt(stretch.prod()))  # halfway between its own shape and the first's
        refit = translation(*sizes[0] / 2) @ scaling(*stretch) @ translation(*-sizes[1] / 2)
        self.change(BEFORE, cutouts[0], pose, number)
        self.change(AFTER, cutouts[1], pose @ refit, number)

    def keep(self) -> None:
        """A decoy: an object pasted into both views."""
        cutout = self.cutout()
        self.keep_at(cutout, self.pose(cutout))

    def keep_at(self, cutout: np.ndarray, pose: np.ndarray) -> None:
        poses, softness = [pose, self.pose_in(AFTER, cutout, pose)], self.softness()
        sprites = [Sprite.place(cutout, pose, self.stage.size, softness) for pose in poses]
        if any(sprite and not self.sprite(side, cutout, poses[side], 0) for side, sprite in enumerate(sprites)):
            return
        for side, sprite in enumerate(sprites):
            if sprite:
                self.cast_shadow(side, cutout, poses[side])
                self.stage.draw(side, sprite)
        if (moved := sprites[AFTER]) and self.stage.parallax:
            self.stage.follow(moved, poses[BEFORE] @ np.linalg.inv(poses[AFTER]))

    def hide(self) -> None:
        """An object in front of a smaller one that stays. Only the one in front is a change."""
        cutout = self.cutout()
        pose = self.pose(cutout)
        for _ in range(self.rng.integers(1, 3)):
            behind = self.cutout()
            factor = np.sqrt(cutout.size / behind.size) * self.rng.uniform(0.35, 0.7)
            spot = translation(*self.rng.uniform(0.2, 0.8, 2) * size_of(cutout)) @ scaling(factor, factor)
            self.keep_at(behind, pose @ spot @ translation(*np.divide(size_of(behind), -2)))
        self.change(int(self.rng.integers(2)), cutout, pose, self.stage.new_change())

    def seam(self) -> None:
        """A decoy: the edge of a paste in one view, around nothing but the background."""
        cutout, side = self.cutout(), int(self.rng.integers(2))
        sprite = Sprite.place(cutout, self.pose(cutout), self.stage.size, self.softness())
        if sprite:
            patch = self.stage.views[side][sprite.window]
            shifted = warp(patch, translation(*self.rng.uniform(-1.5, 1.5, 2)), size_of(patch), cv2.BORDER_REPLICATE)
            sprite.color = cv2.convertScaleAbs(shifted, alpha=self.rng.uniform(0.8, 1.1))
            sprite.draw(self.stage.views[side])

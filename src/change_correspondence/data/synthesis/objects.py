"""Pastes objects into a stage: some as changes, and some as decoys that look just like them."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import (
    frame_box,
    local_scale,
    mean_side,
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
from .backdrops import surface
from .light import expose
from .products import photo_patch, random_product
from .randomness import log_uniform, shade
from .stage import AFTER, BEFORE, MIN_CONTRAST, Sprite, Stage

Shift = tuple[float, float]
SMALLEST, LARGEST = 6, 0.8  # an object's side in pixels, and as a share of the frame's
MARKS = {"stain": marks.stain, "crack": marks.crack, "text": marks.text}
REPLACEMENTS = {"replaced": 0.5, "recoloured": 0.25, "reworded": 0.12, "turned": 0.13}
MOST_HIDDEN = 0.42  # of a changed object, by one other


class Paster:
    """Objects of one pair tend to share a size and a sun, and often stand next to each other."""

    def __init__(self, rng: Generator, photos: PhotoCollection, stage: Stage) -> None:
        self.rng, self.photos, self.stage = rng, photos, stage
        self.largest = LARGEST * mean_side(stage.size)
        is_close_up = stage.ground is None and rng.random() < 0.14
        self.usual_side = self.largest * (log_uniform(rng, 0.3, 0.85) if is_close_up else log_uniform(rng, 0.04, 0.3))
        self.product_share = rng.choice([0.08, 0.6], p=[0.65, 0.35])
        self.ambience = rng.uniform(0, 0.55)  # how far objects take on the light around them
        self.sun = (rng.normal(0, 0.7), rng.uniform(-0.4, 0.4)) if rng.random() < 0.4 else None
        # The shadow under a solid thing, seen from above, is its own shape moved a little.
        self.underside = (rng.uniform(-0.35, 0.35), rng.uniform(0, 0.2)) if rng.random() < 0.4 else None
        self.darkness = rng.uniform(0.2, 0.85)
        self.is_glossy = rng.random() < 0.12
        self.last: tuple[np.ndarray, np.ndarray] | None = None

    def cutout(self) -> np.ndarray:
        rng = self.rng
        if rng.random() < 0.03:
            return marks.plain_shape(rng)
        if rng.random() < self.product_share:
            return random_product(rng, self.photos)
        # Large objects need cutouts with the detail to match.
        options = [self.photos.random_cutout(rng) for _ in range(1 + int(self.usual_side // 60))]
        cutout = max(options, key=np.size)
        if rng.random() < 0.5:
            cutout = cv2.flip(cutout, 1)
        # There are few enough cutouts to learn by heart, so some get other colours or another surface.
        if rng.random() < 0.2:
            cutout = cutout.take([*rng.permutation(3), 3], -1)
        elif rng.random() < 0.06:
            cutout = np.dstack([photo_patch(rng, self.photos, size_of(cutout), 0.1), cutout[..., 3]])
        relit = cv2.cvtColor(expose(self.rng, cv2.cvtColor(cutout, cv2.COLOR_RGBA2RGB), 0.7), cv2.COLOR_RGB2RGBA)
        relit[..., 3] = cutout[..., 3]
        return relit

    def pose(self, cutout: np.ndarray, touching: bool = False) -> np.ndarray:
        """A matrix that puts `cutout` somewhere in `before`, perhaps `touching` the last object."""
        rng, source = self.rng, np.array(size_of(cutout))
        side = np.clip(self.usual_side * np.exp(rng.normal(0, 0.4)), SMALLEST, self.largest)
        factor = min(side / mean_side(source), 3)
        scale = factor * np.exp(rng.normal(0, 0.12, 2))
        center, extent = rng.beta(1.2, 1.2, 2) * self.stage.size, source * scale
        if self.last and (touching or rng.random() < 0.25):
            last_center, last_extent = self.last
            direction = rotation(rng.uniform(0, 360))[:2, 0]
            center = last_center + direction * (extent + last_extent) * rng.uniform(0.22, 0.55)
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
            return stage.homography @ pose
        # A solid object stays upright while its ground turns, and shows a slightly different face.
        foot = project_points(np.array(size_of(cutout)) * (0.5, 0.9), pose)
        scale = np.clip(local_scale(stage.homography, foot), 0.5, 2) * np.exp(rng.normal(0, 0.007 * stage.parallax, 2))
        there = project_points(foot, stage.homography) + rng.normal(0, 0.15 * stage.parallax, 2)
        turn = rotation(rng.normal(0, 0.4 * stage.parallax))
        return translation(*there) @ turn @ scaling(*scale) @ translation(*-foot) @ pose

    def sprite(self, side: int, cutout: np.ndarray, pose: np.ndarray, softness: float) -> Sprite | None:
        """In the light of its surroundings. None if it would be out of sight."""
        sprite = Sprite.place(cutout, pose, self.stage.size, softness)
        if sprite is None or not sprite.solid.any():
            return None
        around = np.array(cv2.mean(self.stage.views[side][sprite.window])[:3])
        light = (around + around.mean() + 10) / 250
        sprite.color = cv2.transform(sprite.color, np.diag(light**self.ambience))
        return sprite

    def hides_a_change(self, side: int, sprite: Sprite) -> bool:
        owners = self.stage.owners[side]
        return any(
            number and hidden and hidden > MOST_HIDDEN * np.count_nonzero(owners == number)
            for number, hidden in enumerate(np.bincount(owners[sprite.window][sprite.solid]))
        )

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
        sprite = self.sprite(side, cutout, pose, self.softness())
        if sprite and not self.hides_a_change(side, sprite):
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
        """An object that was nudged or went elsewhere, which is two changes."""
        cutout = self.cutout()
        pose = self.pose(cutout)
        for side, at in zip(self.rng.permutation(2), (pose, self.beside(cutout, pose, 0.2, 4) @ pose), strict=True):
            self.change(int(side), cutout, at, self.stage.new_change())

    def swap(self) -> None:
        """Two objects that exchanged their places."""
        cutouts = self.cutout(), self.cutout()
        first = self.pose(cutouts[0])
        step = self.beside(cutouts[0], first, 1.1, 2)
        second = first @ refitting(*cutouts)
        for place, order in (np.eye(3), (BEFORE, AFTER)), (step, (AFTER, BEFORE)):
            number = self.stage.new_change()
            self.change(order[0], cutouts[0], place @ first, number)
            self.change(order[1], cutouts[1], place @ second, number)

    def pile(self) -> None:
        """Objects that touch and overlap. Most came together; some were there already."""
        side = int(self.rng.integers(2))
        for index in range(self.rng.integers(2, 6)):
            cutout = self.cutout()
            pose = self.pose(cutout, touching=index > 0)
            if self.rng.random() < 0.2:
                self.keep_at(cutout, pose)
            else:
                self.change(side, cutout, pose, self.stage.new_change())

    def crowd(self) -> None:
        """Dozens of small objects, of a few kinds."""
        rng, side = self.rng, int(self.rng.integers(2))
        self.usual_side = self.largest * log_uniform(rng, 0.04, 0.1)
        cutouts = [self.cutout() for _ in range(rng.integers(1, 9))]
        for index in rng.integers(len(cutouts), size=rng.integers(12, 40)):
            self.change(side, cutouts[index], self.pose(cutouts[index]), self.stage.new_change())

    def cover(self) -> None:
        """A large area with another surface, as after a flood, a clearance or building work."""
        rng, frame = self.rng, np.array(self.stage.size)
        shares = np.array([rng.uniform(0.3, 1.15), rng.uniform(0.2, 0.6)])[rng.permutation(2)]
        extent = (frame * shares).astype(int)
        position = rng.choice([0, 1, rng.random()], 2)  # often against an edge
        pose, number = translation(*position * (frame - extent)), self.stage.new_change()
        for side in rng.permutation(2)[: 1 + (rng.random() < 0.35)]:
            self.change(int(side), surface(rng, self.photos, tuple(extent.tolist())), pose, number, flat=True)

    def thin_out(self) -> None:
        """One of several identical objects, as on a shelf."""
        cutout = self.cutout()
        pose = self.pose(cutout)
        step = self.beside(cutout, pose, 0.9, 2)
        for times in (1, -1, 2, -2, 3, -3)[: self.rng.integers(1, 7)]:
            self.keep_at(cutout, np.linalg.matrix_power(step, times) @ pose)
        self.change(int(self.rng.integers(2)), cutout, pose, self.stage.new_change())

    def beside(self, cutout: np.ndarray, pose: np.ndarray, least: float, most: float) -> np.ndarray:
        """A step of from `least` to `most` times an object's size, and further than parallax or wind would take it."""
        box = project_boxes(frame_box(size_of(cutout)), pose)
        direction = rotation(self.rng.choice([0, 180]) + self.rng.normal(0, 35))[:2, 0]
        reach = (box[2:] - box[:2]) * log_uniform(self.rng, least, most) + 1.5 * self.stage.parallax + 3
        return translation(*direction / np.abs(direction).max() * reach)

    def mark(self, style: str | None = None) -> None:
        cutout = MARKS[style or self.rng.choice(list(MARKS))](self.rng)
        self.change(int(self.rng.integers(2)), cutout, self.pose(cutout), self.stage.new_change(), flat=True)

    def replace(self, style: str | None = None) -> None:
        """Another object in the same place, the same one turned or in another colour, or a sign with other words."""
        rng, first = self.rng, self.cutout()
        style = style or rng.choice(list(REPLACEMENTS), p=list(REPLACEMENTS.values()))
        if style == "replaced":
            second = self.cutout()
        elif style == "turned":
            second = np.ascontiguousarray(np.rot90(first, rng.choice([1, 3])))
        elif style == "recoloured":
            second = marks.recolored(rng, first)
        else:
            first, second = marks.reworded_sign(rng)
        cutouts = [first, second][:: rng.choice([1, -1])]
        pose, number = self.pose(cutouts[0]), self.stage.new_change()
        self.change(BEFORE, cutouts[0], pose, number)
        self.change(AFTER, cutouts[1], pose @ refitting(*cutouts), number)

    def keep(self) -> None:
        """A decoy: an object pasted into both views."""
        cutout = self.cutout()
        self.keep_at(cutout, self.pose(cutout))

    def keep_at(self, cutout: np.ndarray, pose: np.ndarray) -> None:
        poses, softness = [pose, self.pose_in(AFTER, cutout, pose)], self.softness()
        sprites = [self.sprite(side, cutout, pose, softness) for side, pose in enumerate(poses)]
        if any(sprite and self.hides_a_change(side, sprite) for side, sprite in enumerate(sprites)):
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

    def stray_shadow(self) -> None:
        """A decoy: the shadow of something out of sight, in one view."""
        cutout, view = self.cutout(), self.stage.views[self.rng.integers(2)]
        slanted = self.pose(cutout) @ np.array([[1, self.rng.normal(0, 0.8), 0], [0, 1, 0], [0, 0, 1]])
        if shadow := Sprite.place(cutout, slanted, self.stage.size, self.rng.uniform(1, 4)):
            view[shadow.window] = shade(view[shadow.window], 1 - shadow.alpha * self.rng.uniform(0.15, 0.5))

    def seam(self) -> None:
        """A decoy: the edge of a paste in one view, around nothing but the background."""
        cutout, side = self.cutout(), int(self.rng.integers(2))
        sprite = Sprite.place(cutout, self.pose(cutout), self.stage.size, self.softness())
        if sprite:
            patch = self.stage.views[side][sprite.window]
            shifted = warp(patch, translation(*self.rng.uniform(-1.5, 1.5, 2)), size_of(patch), cv2.BORDER_REPLICATE)
            sprite.color = cv2.convertScaleAbs(shifted, alpha=self.rng.uniform(0.8, 1.1))
            sprite.draw(self.stage.views[side])


def refitting(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Lays one cutout over another, with a shape halfway between its own and the other's."""
    sizes = np.array([size_of(first), size_of(second)])
    stretch = sizes[0] / sizes[1]
    stretch = np.sqrt(stretch * np.sqrt(stretch.prod()))
    return translation(*sizes[0] / 2) @ scaling(*stretch) @ translation(*-sizes[1] / 2)

"""The preprocessing that CYWS's released weights need."""

import numpy as np
import torch
from torch.nn import functional as F

from ...geometry import Size, resizing
from ...matching.alignment import Alignment
from ...preprocess.framing import Frame, Photos, SquareFraming


class CywsFraming(SquareFraming):
    """Each whole photo is sampled from corner to corner, with no smoothing and no normalisation."""

    def decoded_side(self) -> None:
        return None

    def frame(self, photos: Photos, alignment: Alignment, size: Size) -> Frame:
        side = self.side
        images = (torch.tensor(photo)[None].permute(0, 3, 1, 2).float() for photo in photos)
        views = torch.cat([F.interpolate(image, side, mode="bilinear", align_corners=True) for image in images]) / 255
        transforms = [resizing((photo.shape[1] - 1, photo.shape[0] - 1), (side - 1, side - 1)) for photo in photos]
        return Frame(views.permute(0, 2, 3, 1).numpy(), np.ones((side, side), bool), np.stack(transforms))

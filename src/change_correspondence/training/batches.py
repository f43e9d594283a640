"""Training batches synthesised on demand."""

from typing import Any

import numpy as np
from torch.utils.data import Dataset

from ..data.photos import PhotoCollection
from ..data.synthesis.pairs import training_pair
from .collator import collate

# Mostly small frames, which are cheap, and some near the size used for inference.
FRAME_SIZES = {(224, 160): 0.35, (256, 192): 0.3, (192, 256): 0.15, (192, 192): 0.1, (320, 256): 0.1}


class SyntheticBatches(Dataset):
    """Batch `index` depends only on `seed` and `index`, so a resumed run sees what an unbroken one would."""

    def __init__(self, photos: PhotoCollection, batch_size: int, seed: int = 0) -> None:
        self.photos, self.batch_size, self.seed = photos, batch_size, seed

    def __getitem__(self, index: int) -> dict[str, Any]:
        # Neighbouring batches share a size, so that parallel processes take equally long over a step.
        choice = np.random.default_rng([self.seed, index // 8]).choice(len(FRAME_SIZES), p=list(FRAME_SIZES.values()))
        size, rng = list(FRAME_SIZES)[choice], np.random.default_rng([self.seed, index, 1])
        return collate(rng, [training_pair(rng, self.photos, size) for _ in range(self.batch_size)], size)

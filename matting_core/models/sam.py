"""SAM 2.1 (Ravi et al., 2024), which turns hints into masks and finds the same object in other frames.

The parts of transformers' model are called directly. Its sessions keep every frame that they have seen,
whereas here what is remembered is a short list that the caller holds and can store.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F

from matting_core.errors import Unavailable
from matting_core.models.hub import FILES, model_folder
from matting_core.models.mobilenet import standardise
from matting_core.ops.device import precision
from matting_core.ops.masks import mask_size
from matting_core.ops.regions import Position

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # half of its own, which takes a sixth of the time
SURE = 10.0  # the logit of a pixel that is not in doubt


class Prompt(NamedTuple):
    inside: Sequence[Position] = ()
    outside: Sequence[Position] = ()
    corners: Sequence[Position] = ()  # of a box, or none


class Embedding(NamedTuple):
    """One frame's features, from SAM's image encoder."""

    fine: list[Tensor]
    coarse: Tensor  # 1xCxhxw
    positions: Tensor
    shape: tuple[int, int]


class MaskPrediction(NamedTuple):
    logits: np.ndarray  # float32, at mask size
    quality: float  # the overlap with the truth that SAM expects
    presence: float  # a logit: below 0, the object is hidden or gone
    pointer: Tensor  # what the object is, as one vector


class Memory(NamedTuple):
    """An object on one frame, encoded so that SAM can look for it on others."""

    features: Tensor
    pointer: Tensor


class Sam:
    def __init__(self, model: Any, device: torch.device) -> None:
        self.model, self.device = model, device

    @torch.no_grad()
    def encode(self, picture: np.ndarray) -> Embedding:
        """Encode an HxWx3 uint8 picture."""
        square = torch.from_numpy(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))
        pixels = standardise(square.to(self.device).permute(2, 0, 1)[None] / 255)
        seen = self.model.get_image_features(pixels.to(self.model.dtype), return_dict=True)
        *fine, coarse = map(_as_map, seen.fpn_hidden_states)
        return Embedding(fine, coarse, seen.fpn_position_encoding[-1], mask_size(picture.shape)[::-1])

    @torch.no_grad()
    def predict(self, embedding: Embedding, prompt: Prompt) -> list[MaskPrediction]:
        """The three masks that a prompt could mean, the widest first: a person, a sleeve, a shirt."""
        coarse = embedding.coarse + self.model.no_memory_embedding.view(1, -1, 1, 1)
        return self._decode(embedding, coarse, prompt)

    @torch.no_grad()
    def track(self, embedding: Embedding, key: Memory, recent: Sequence[Memory]) -> MaskPrediction:
        """Find the object that is known from a keyframe and from `recent` frames, the latest first."""
        model, memories = self.model, [key, *recent]
        ages = range(len(memories))
        places = model.memory_encoder.position_encoding(embedding.coarse.shape, self.device, model.dtype)
        places = places.flatten(2).permute(2, 0, 1)
        # A pointer is cut into tokens of a feature's width. The key's gets the greatest age SAM knows.
        pointers = torch.cat([memory.pointer for memory in memories]).view(-1, 1, model.mem_dim)
        periods = 10000 ** (torch.arange(128) // 2 / 64)
        angles = torch.tensor([age / 15 or 1.0 for age in ages])[:, None] / periods
        times = torch.cat([angles.sin(), angles.cos()], 1).to(places)
        times = model.temporal_positional_encoding_projection_layer(times).repeat_interleave(4, 0)[:, None]
        tokens = embedding.coarse.flatten(2).permute(2, 0, 1)
        known = torch.cat([*(memory.features for memory in memories), pointers]).to(places)
        when = torch.cat([*(places + model.memory_temporal_positional_encoding[a - 1] for a in ages), times])
        read = model.memory_attention(tokens, known, embedding.positions, when, len(pointers))
        predictions = self._decode(embedding, read.squeeze(1).mT.reshape(embedding.coarse.shape), Prompt())
        best = max(predictions, key=lambda prediction: prediction.quality)
        return best if best.presence > 0 else best._replace(logits=np.full_like(best.logits, -SURE))

    @torch.no_grad()
    def encode_memory(
        self, embedding: Embedding, logits: np.ndarray, pointer: Tensor | None = None
    ) -> Memory:
        """Encode a frame's mask. With no `pointer`, it is taken as exact, and not as a prediction."""
        mask = torch.from_numpy(cv2.resize(logits, (SIDE, SIDE)))[None, None].to(embedding.coarse)
        if pointer is None:
            mask = SURE * mask.sign()
            given = self.model.mask_downsample((mask > 0).to(mask))
            pointer = self._decode(embedding, embedding.coarse, Prompt(), given)[0].pointer
        features, _ = self.model.memory_encoder(embedding.coarse, 2 * SURE * mask.sigmoid() - SURE)
        return Memory(features.flatten(2).permute(2, 0, 1).half().cpu(), pointer.half().cpu())

    def _decode(
        self, embedding: Embedding, coarse: Tensor, prompt: Prompt, mask: Tensor | None = None
    ) -> list[MaskPrediction]:
        model = self.model
        places = [*prompt.corners, *prompt.inside, *prompt.outside] or [(0, 0)]
        labels = [2, 3][: len(prompt.corners)] + [1] * len(prompt.inside) + [0] * len(prompt.outside) or [-1]
        sparse, dense = model.prompt_encoder(
            input_points=SIDE * torch.tensor([[places]], dtype=torch.float32, device=self.device),
            input_labels=torch.tensor([[labels]], device=self.device),
            input_boxes=None,
            input_masks=mask,
        )
        masks, qualities, tokens, presence = model.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=model.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=embedding.fine,
        )
        logits = F.interpolate(masks[0].float(), embedding.shape, mode="bilinear")[0].clamp(-SURE, SURE)
        pointers = model.object_pointer_proj(tokens[0, 0])
        parts = zip(logits.cpu().numpy(), qualities.flatten().tolist(), pointers, strict=True)
        return [MaskPrediction(mask, quality, presence.item(), pointer) for mask, quality, pointer in parts]


def _as_map(tokens: Tensor) -> Tensor:
    return tokens.permute(1, 2, 0).unflatten(2, (round(len(tokens) ** 0.5), -1))


@lru_cache(maxsize=1)
def load_sam(folder: Path | None, device: torch.device) -> Sam:
    """SAM with the weights in `folder`, or else with those from Hugging Face."""
    remedy = f"go online once, or copy its {' and '.join(FILES)} to a folder and name that with --sam"
    folder = folder or model_folder(MODEL, remedy)
    from transformers import Sam2VideoConfig, Sam2VideoModel
    from transformers.utils import logging

    if missing := [file for file in FILES if not (folder / file).is_file()]:
        raise Unavailable(
            f"--sam must be a folder with the files of {MODEL}, but {folder} has no {missing[0]}"
        )
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        config: Any = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
        config.vision_config.backbone_config.window_size_per_stage = [8, 4, 16, 8]  # so that none is padded
        loaded: Any = Sam2VideoModel.from_pretrained(
            folder, config=config, dtype=precision(device), output_loading_info=True
        )
    except (OSError, RuntimeError, ValueError, SafetensorError) as error:
        raise Unavailable(f"cannot read SAM 2.1 from {folder}: {str(error).splitlines()[0]}") from error
    model, report = loaded
    if report["missing_keys"]:
        raise Unavailable(f"the model in {folder} is not {MODEL}")
    return Sam(model.to(device).eval(), device)

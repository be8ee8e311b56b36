"""The saliency network: Non-Local Deep Features (Luo et al., CVPR 2017) on a light backbone."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.models.blocks import conv, normalise
from matting_core.models.mobilenet import WIDTHS, Backbone

SIDE = 288  # of the square that a picture is squeezed into
FEATURES = (8, 16, 32, 48, 64)  # of each column of the grid, finest first
UPSAMPLED = (12, 24, 32, 48)  # by the deconvolution into each column from the next coarser


class SaliencyNetwork(nn.Module):
    """A grid of five scales by four rows: backbone, feature, contrast, deconvolution."""

    layout = "saliency"

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(len(WIDTHS))
        self.features = nn.ModuleList(map(conv, WIDTHS, FEATURES))
        columns = [2 * own + upsampled for own, upsampled in zip(FEATURES, (*UPSAMPLED, 0), strict=True)]
        pairs = zip(columns[1:], UPSAMPLED, strict=True)
        self.deconvolutions = nn.ModuleList(nn.ConvTranspose2d(*widths, 5, 2, 2, 1) for widths in pairs)
        self.local = nn.Sequential(conv(columns[0], 16, 1), nn.ReLU(inplace=True))
        self.whole = nn.Sequential(
            conv(WIDTHS[-1], 64, stride=2), nn.ReLU(), conv(64, 64), nn.ReLU(), nn.AdaptiveAvgPool2d(1)
        )
        self.local_head, self.whole_head = conv(16, 1, 1, gain=0.3), conv(64, 1, 1, gain=0.1)

    def forward(self, pictures: Tensor) -> Tensor:
        """Logits at half the size of the Nx3xHxW `pictures`, whose sides are multiples of 32."""
        scales = [normalise(x) for x in self.backbone(pictures)]
        upsampled: list[Tensor] = []
        for level in reversed(range(len(scales))):
            feature = self.features[level](scales[level]).relu_()
            contrast = feature - F.avg_pool2d(feature, 3, 1, 1, count_include_pad=False)
            column = torch.cat([feature, contrast, *upsampled], 1)
            if level:
                upsampled = [self.deconvolutions[level - 1](column).relu_()]
        return self.local_head(self.local(column)) + self.whole_head(self.whole(scales[-1]))


@torch.no_grad()
def saliency_map(network: SaliencyNetwork, picture: np.ndarray) -> np.ndarray:
    """HxW float32 in 0..1 for an HxWx3 uint8 picture: the mean of what it and its mirror image give."""
    square = torch.from_numpy(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    square = square.to(network.local_head.weight.device).permute(2, 0, 1) / 255
    straight, mirrored = network(torch.stack([square, square.flip(2)]))[:, 0]
    logits = cv2.resize((straight + mirrored.flip(1)).cpu().numpy() / 2, picture.shape[1::-1])
    return torch.from_numpy(logits).sigmoid().numpy()

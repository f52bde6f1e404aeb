"""Toy-sized architectures for which no library has a class that shrinks far enough."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.segmentation.deeplabv3 import ASPP

from networks import conv_block


class FeaturePyramid(nn.Module):
    """Nearest-neighbour resizing to the size of another tensor, and three outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(conv_block(n, n + 1, stride=2) for n in (3, 4, 5))
        self.pyramid = torchvision.ops.FeaturePyramidNetwork([4, 5, 6], 3)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        levels = {}
        for index, stage in enumerate(self.stages):
            x = levels[str(index)] = stage(x)
        return tuple(self.pyramid(levels).values())


class DeepLab(nn.Module):
    """Dilated convolutions, image pooling, and bilinear resizing to the input's size."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(conv_block(3, 4, stride=2), conv_block(4, 6, stride=2))
        self.head = nn.Sequential(ASPP(6, [2, 3], 4), nn.Conv2d(4, 2, 1))

    def forward(self, image: Tensor) -> Tensor:
        scores = self.head(self.backbone(image))
        return functional.interpolate(scores, size=image.shape[-2:], mode="bilinear")


class Inception(nn.Module):
    """Parallel branches, pooling with ceil_mode and padding, and a flatten by `view`."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 6, 3), nn.PReLU(6), nn.MaxPool2d(3, 2, ceil_mode=True)
        )
        self.branches = nn.ModuleList(
            [
                conv_block(6, 2, 1),
                nn.Sequential(nn.Conv2d(6, 3, (1, 5), padding=(0, 2)), nn.ELU()),
                nn.Sequential(nn.AvgPool2d(3, 1, 1), conv_block(6, 3, 1)),
            ]
        )
        self.head = nn.Linear(8, 5)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        x = functional.adaptive_avg_pool2d(torch.cat([each(x) for each in self.branches], 1), 1)
        return self.head(x.view(x.size(0), -1)).log_softmax(1)


class SpatialTransformer(nn.Module):
    """Warps the image by a flow that it predicts, through GridSample."""

    def __init__(self) -> None:
        super().__init__()
        self.flow = nn.Sequential(conv_block(3, 4), nn.Conv2d(4, 2, 3, padding=1), nn.Tanh())

    def forward(self, image: Tensor) -> Tensor:
        grid = self.flow(image).permute(0, 2, 3, 1)
        return functional.grid_sample(image, grid, align_corners=False)


def generator() -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1),
        nn.GroupNorm(2, 6),
        nn.SiLU(),
        nn.Conv2d(6, 8, 3, padding=1, padding_mode="reflect"),
        nn.InstanceNorm2d(8, affine=True),
        nn.LeakyReLU(0.2),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=1.5),
        nn.Conv2d(2, 1, 3, padding=1),
        nn.Tanh(),
    )


def temporal_convolution() -> nn.Module:
    """Causal dilated 1-D convolutions with gates, then a vocoder's upsampling."""
    layers: list[nn.Module] = []
    for dilation in (1, 2, 4):
        padding = nn.ConstantPad1d((2 * dilation, 0), 0.0)
        layers += [padding, nn.Conv1d(4, 8, 3, dilation=dilation), nn.GLU(1)]
    return nn.Sequential(*layers, nn.ConvTranspose1d(4, 2, 4, 2, 1), nn.Softplus())


def video() -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(2, 4, 3, stride=(1, 2, 2), padding=1),
        nn.BatchNorm3d(4),
        nn.Mish(),
        nn.MaxPool3d(2),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(4, 3),
    )


class GruClassifier(nn.Module):
    """Reads tokens and classifies from the last hidden state."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 5)
        self.gru = nn.GRU(5, 6, 2, batch_first=True)
        self.head = nn.Linear(6, 3)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.gru(self.embedding(tokens))[1][-1])


class GraphNetwork(nn.Module):
    """Two rounds of mean-aggregated messages along edges that the batch shares."""

    def __init__(self) -> None:
        super().__init__()
        self.messages = nn.ModuleList(nn.Linear(8, 4) for _ in range(2))
        self.head = nn.Linear(4, 2)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        source, target = edges[0], edges[1]
        for layer in self.messages:
            sent = torch.tanh(layer(torch.cat([x[:, source], x[:, target]], -1)))
            index = target[None, :, None].expand_as(sent)
            total = torch.zeros_like(x).scatter_add(1, index, sent)
            degree = torch.zeros_like(x).scatter_add(1, index, torch.ones_like(sent))
            x = x + total / degree.clamp(min=1)
        return self.head(x)


class Recommender(nn.Module):
    """Pooled embeddings, Einsum interactions, normalisation and TopK."""

    def __init__(self, items: int) -> None:
        super().__init__()
        self.history = nn.Embedding(items, 6)
        self.user = nn.Linear(4, 6)
        self.head = nn.Linear(6, items)

    def forward(self, features: Tensor, history: Tensor) -> Tensor:
        seen, user = self.history(history), functional.normalize(self.user(features))
        attention = torch.einsum("bsd,bd->bs", seen, user).softmax(-1)
        taste = (attention.unsqueeze(-1) * seen).sum(1) + user
        return self.head(taste).topk(3).values.sigmoid()


class LoopAroundIf(nn.Module):
    """A recurrence that alternates between two cells. Scripted, it is a Loop around an If."""

    def __init__(self) -> None:
        super().__init__()
        self.start, self.read = nn.Linear(4, 6), nn.Linear(4, 6)
        self.even, self.odd = nn.Linear(6, 6), nn.Linear(6, 6)

    def forward(self, sequence: Tensor) -> Tensor:
        state = self.start(sequence[:, 0])
        for step in range(sequence.size(1)):
            x = self.read(sequence[:, step])
            if step % 2 == 0:
                state = torch.tanh(self.even(state) + x)
            else:
                state = state * torch.sigmoid(self.odd(state) + x)
        return state


class Branch(nn.Module):
    """An If on the value of an input."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(4, 3), nn.Linear(4, 3)

    def forward(self, sequence: Tensor, route: Tensor) -> Tensor:
        return torch.cond(
            route.sum() % 2 == 0,
            lambda x: torch.tanh(self.first(x)),
            lambda x: torch.sin(self.second(x)),
            (sequence,),
        )

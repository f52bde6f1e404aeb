"""Tiny networks whose code reads sizes from tensors, which an export at one size then freezes."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from networks import conv_block


class Levels(nn.Module):
    """Features at strides 4, 8 and 16, each with the coarser ones added."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_block(3, 6, stride=2)
        self.stages = nn.ModuleList(conv_block(6, 6, stride=2) for _ in range(3))

    def forward(self, x: Tensor) -> list[Tensor]:
        x, levels = self.stem(x), []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        for fine in (1, 0):
            levels[fine] = levels[fine] + functional.interpolate(levels[fine + 1], scale_factor=2)
        return levels


def _grid(x: Tensor) -> Tensor:
    """[height, width, 2]: the column and the row of each cell."""
    rows, columns = (torch.arange(size, dtype=x.dtype) for size in x.shape[2:])
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], -1)


class AnchorHead(nn.Module):
    """Decodes boxes as YOLOv5 does: a grid and anchor sizes for each level."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = Levels()
        self.heads = nn.ModuleList(nn.Conv2d(6, 3 * 7, 1) for _ in range(3))
        self.anchors = nn.Parameter(torch.ones(3, 3, 2))

    def forward(self, image: Tensor) -> Tensor:
        boxes = []
        for index, x in enumerate(self.levels(image)):
            batch, _, height, width = x.shape
            shape = (1, 3, height, width, 2)
            y = self.heads[index](x).view(batch, 3, 7, height, width).permute(0, 1, 3, 4, 2)
            xy, wh, rest = y.sigmoid().split((2, 2, 3), 4)
            xy = (xy * 2 + (_grid(x).expand(shape) - 0.5)) * (4 << index)
            wh = (wh * 2) ** 2 * self.anchors[index].view(1, 3, 1, 1, 2).expand(shape)
            boxes.append(torch.cat((xy, wh, rest), 4).view(batch, 3 * height * width, 7))
        return torch.cat(boxes, 1)


class AnchorFreeHead(nn.Module):
    """Decodes boxes as YOLOv8 does: the levels are joined first, and so are their cell centres."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = Levels()
        self.heads = nn.ModuleList(nn.Conv2d(6, 4 * 4 + 3, 1) for _ in range(3))
        self.expectation = nn.Conv2d(4, 1, 1, bias=False)

    def forward(self, image: Tensor) -> Tensor:
        levels = [head(x) for head, x in zip(self.heads, self.levels(image), strict=True)]
        centres = [_grid(x).view(-1, 2) + 0.5 for x in levels]
        strides = torch.cat([torch.full((len(c), 1), 4.0 * 2**i) for i, c in enumerate(centres)])
        bins, scores = torch.cat([x.flatten(2) for x in levels], 2).split((16, 3), 1)
        batch, _, cells = bins.shape
        bins = bins.view(batch, 4, 4, cells).transpose(2, 1).softmax(1)
        before, after = self.expectation(bins).view(batch, 4, cells).chunk(2, 1)
        low, high = torch.cat(centres).T[None] - before, torch.cat(centres).T[None] + after
        boxes = torch.cat(((low + high) / 2, high - low), 1) * strides.T
        return torch.cat((boxes, scores.sigmoid()), 1)


class DecoupledHead(nn.Module):
    """Decodes boxes as YOLOX does, behind a stem that moves pixels into channels by slicing."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.levels = conv_block(12, 3), Levels()
        self.head = nn.Conv2d(6, 7, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = torch.cat([image[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1)
        levels = [self.head(each) for each in self.levels(self.stem(x))]
        y = torch.cat([each.flatten(2) for each in levels], 2).permute(0, 2, 1)
        grids = [_grid(each).view(1, -1, 2) for each in levels]
        strides = torch.cat([torch.full_like(g[..., :1], 8 << i) for i, g in enumerate(grids)], 1)
        centres = (y[..., :2] + torch.cat(grids, 1)) * strides
        return torch.cat((centres, y[..., 2:4].exp() * strides, y[..., 4:].sigmoid()), -1)


class MultiBox(nn.Module):
    """The raw heads of SSD and RetinaNet: a row for each anchor of each level."""

    def __init__(self) -> None:
        super().__init__()
        self.levels, self.head = Levels(), nn.Conv2d(6, 2 * 4, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        maps = [self.head(x).permute(0, 2, 3, 1) for x in self.levels(image)]
        rows = torch.cat([each.reshape(each.size(0), -1) for each in maps], 1)
        return rows.view(rows.size(0), -1, 4).softmax(-1)


class PyramidPooling(nn.Module):
    """PSPNet's head, whose pools give a fixed number of bins."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.head = conv_block(3, 4, stride=2), nn.Conv2d(12, 2, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        pooled = [functional.adaptive_avg_pool2d(x, bins) for bins in (1, 2)]
        grown = [functional.interpolate(each, x.shape[2:], mode="bilinear") for each in pooled]
        return self.head(torch.cat([x, *grown], 1))


class NonLocal(nn.Module):
    """Coordinates as channels, attention between all pixels, and a mean written as a sum."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.project = conv_block(5, 8, stride=2), nn.Conv2d(8, 12, 1)

    def forward(self, image: Tensor) -> Tensor:
        batch, _, height, width = image.shape
        rows = torch.linspace(-1, 1, height).view(1, 1, -1, 1).expand(batch, 1, height, width)
        columns = torch.linspace(-1, 1, width).view(1, 1, 1, -1).expand(batch, 1, height, width)
        x = self.project(self.stem(torch.cat([image, rows, columns], 1)))
        q, k, v = x.flatten(2).chunk(3, 1)
        y = (v @ (q.transpose(1, 2) @ k).softmax(-1)).view(batch, 4, *x.shape[2:])
        return y - y.sum((2, 3), keepdim=True) / (x.size(2) * x.size(3))


class Restorer(nn.Module):
    """Pixels into channels and back, and gates from a pool along each side."""

    def __init__(self) -> None:
        super().__init__()
        self.body, self.gate = conv_block(12, 8), nn.Conv2d(8, 8, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.body(functional.pixel_unshuffle(image, 2))
        for kept in ((x.size(2), 1), (1, x.size(3))):
            x = x * self.gate(x.mean(2 + kept.index(1), keepdim=True)).sigmoid()
        return functional.pixel_shuffle(x, 2)


class LineReader(nn.Module):
    """Reads a line of text: convolutions, and then an LSTM along the width."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(conv_block(3, 4, stride=2), nn.MaxPool2d((2, 1)))
        self.lstm, self.head = nn.LSTM(8, 5, bidirectional=True), nn.Linear(10, 7)

    def forward(self, image: Tensor) -> Tensor:
        steps = self.lstm(self.convolutions(image).flatten(1, 2).permute(2, 0, 1))[0]
        length, batch, _ = steps.shape
        return self.head(steps.view(length * batch, -1)).view(length, batch, -1).transpose(0, 1)


class SmallGpt(nn.Module):
    """A decoder that slices its causal mask from a buffer, and predicts from the last token."""

    def __init__(self, words: int, positions: int) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(words, 8), nn.Embedding(positions, 8)
        self.project, self.head = nn.Linear(8, 24), nn.Linear(8, words)
        self.visible = torch.ones(positions, positions).tril()

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        batch, length = tokens.shape
        x = self.words(tokens) + self.positions(torch.arange(length))
        q, k, v = self.project(x).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4)
        scores = (q @ k.transpose(2, 3) / 2).masked_fill(
            self.visible[:length, :length] == 0, -math.inf
        )
        x = x + (scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, length, 8)
        return x, self.head(x[:, length - 1])


class SpeechEncoder(nn.Module):
    """Subsamples a spectrogram by 2-D convolutions, adds sinusoids, and attends."""

    def __init__(self) -> None:
        super().__init__()
        self.subsample = nn.Sequential(nn.Conv2d(1, 4, 3, 2), nn.ReLU(), nn.Conv2d(4, 4, 3, 2))
        self.layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True)
        self.depthwise = nn.Conv1d(8, 8, 3, padding=2, groups=8)
        angles = torch.arange(64.0)[:, None] / 10 ** torch.arange(4.0)
        self.sinusoids = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)

    def forward(self, features: Tensor) -> Tensor:
        x = self.subsample(features[:, None]).transpose(1, 2).flatten(2)
        x = self.layer(x + self.sinusoids[: x.size(1)])
        return self.depthwise(x.transpose(1, 2))[..., : x.size(1)].transpose(1, 2) + x


class SpeakerEncoder(nn.Module):
    """Dilated convolutions, and statistics that are pooled over time with attention."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = nn.Sequential(nn.Conv1d(4, 6, 5), nn.ReLU(), nn.Conv1d(6, 6, 3, dilation=2))
        self.attention, self.head = nn.Conv1d(18, 6, 1), nn.Linear(12, 5)

    def forward(self, features: Tensor) -> Tensor:
        x = self.frames(features)
        context = [each.expand_as(x) for each in (x.mean(2, True), x.std(2, keepdim=True))]
        weights = self.attention(torch.cat([x, *context], 1)).softmax(2)
        return self.head(torch.cat([(x * weights).sum(2), x.amax(2)], 1))


class PooledContext(nn.Module):
    """One branch of a pyramid pool: the features in a few bins, spread over the picture again."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.context = conv_block(3, 4, stride=2), nn.Conv2d(4, 4, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        context = self.context(functional.adaptive_avg_pool2d(x, 4))
        return x + functional.interpolate(context, x.shape[2:], mode="bilinear")


class PaddedAutoencoder(nn.Module):
    """Pads a picture to a multiple of its stride and crops the result, as restorers do."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(conv_block(3, 4, stride=2), conv_block(4, 6, stride=2))
        self.up = nn.Sequential(nn.Conv2d(6, 3 * 16, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[2:]
        padded = functional.pad(image, (0, -width % 4, 0, -height % 4), mode="reflect")
        return self.up(self.down(padded))[..., :height, :width]

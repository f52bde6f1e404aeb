"""Two small language models, as people write them in PyTorch."""

import torch
from torch import nn

WORDS, WIDTH, HEADS, LAYERS, LONGEST = 31, 16, 2, 2, 48


class Gpt(nn.Module):
    """Its positions follow from the length of its caches, which hold them along `axis`."""

    def __init__(self, axis):
        super().__init__()
        self.axis = axis
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LONGEST, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(WIDTH, 3 * WIDTH) for _ in range(LAYERS))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS)

    def empty(self, batch, length):
        shape = [batch, HEADS, WIDTH // HEADS]
        shape.insert(self.axis, length)
        return [torch.zeros(shape) for _ in range(2 * LAYERS)]

    def forward(self, idx, kv):
        batch, count = idx.shape
        total = kv[0].shape[self.axis] + count
        own = torch.arange(total - count, total)
        visible = torch.arange(total) <= own[:, None]
        x, kept = self.words(idx) + self.places(own), []
        for i, layer in enumerate(self.layers):
            q, k, v = layer(x).view(batch, count, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            for old, new in zip(kv[2 * i : 2 * i + 2], (k, v), strict=True):
                kept.append(torch.cat([old, new.movedim(2, self.axis)], self.axis))
            k, v = (each.movedim(self.axis, 2) for each in kept[-2:])
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, visible)
            x = x + mixed.transpose(1, 2).reshape(batch, count, WIDTH)
        return *kept, self.head(self.norm(x))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.lstm = nn.LSTM(WIDTH, WIDTH, LAYERS, batch_first=True)

    def empty(self, batch, length):
        return [torch.zeros(LAYERS, batch, WIDTH) for _ in "hc"]

    def forward(self, idx, kv):
        y, (h, c) = self.lstm(self.words(idx), tuple(kv))
        return h, c, self.head(y)

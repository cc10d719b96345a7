"""Well-known networks with seeded weights, written from their papers and published layer tables."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional as F


def conv_unit(inputs, outputs, kernel=1, stride=1, groups=1, activation=nn.SiLU):
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class CrossStage(nn.Module):
    def __init__(self, inputs, outputs, depth=1, shortcut=True):
        super().__init__()
        half = outputs // 2
        block = Residual if shortcut else nn.Sequential
        blocks = [block(conv_unit(half, half), conv_unit(half, half, 3)) for _ in range(depth)]
        self.deep = nn.Sequential(conv_unit(inputs, half), *blocks)
        self.shallow = conv_unit(inputs, half)
        self.merge = conv_unit(outputs, outputs)

    def forward(self, x):
        return self.merge(torch.cat([self.deep(x), self.shallow(x)], 1))


class PoolPyramid(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.narrow = conv_unit(width, width // 2)
        self.merge = conv_unit(2 * width, width)

    def forward(self, x):
        levels = [self.narrow(x)]
        for _ in range(3):
            levels.append(F.max_pool2d(levels[-1], 5, 1, 2))
        return self.merge(torch.cat(levels, 1))


class YoloV5(nn.Module):
    """YOLOv5s at the default width, with the decoding of boxes."""

    ANCHORS = [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]

    def __init__(self, w=32, classes=80):
        super().__init__()

        def stage(width, depth):
            return conv_unit(width // 2, width, 3, 2), CrossStage(width, width, depth)

        self.to8 = nn.Sequential(conv_unit(3, w, 6, 2), *stage(2 * w, 1), *stage(4 * w, 2))
        self.to16 = nn.Sequential(*stage(8 * w, 3))
        self.to32 = nn.Sequential(*stage(16 * w, 1), PoolPyramid(16 * w), conv_unit(16 * w, 8 * w))
        self.up16 = nn.Sequential(CrossStage(16 * w, 8 * w, 1, False), conv_unit(8 * w, 4 * w))
        self.up8 = CrossStage(8 * w, 4 * w, 1, False)
        self.shrink = nn.ModuleList(conv_unit(c, c, 3, 2) for c in (4 * w, 8 * w))
        self.down = nn.ModuleList(CrossStage(c, c, 1, False) for c in (8 * w, 16 * w))
        self.heads = nn.ModuleList(nn.Conv2d(c * w, 3 * (classes + 5), 1) for c in (4, 8, 16))

    def forward(self, image):
        at8 = self.to8(image)
        at16 = self.to16(at8)
        at32 = self.to32(at16)
        at16 = self.up16(torch.cat([F.interpolate(at32, scale_factor=2), at16], 1))
        levels = [self.up8(torch.cat([F.interpolate(at16, scale_factor=2), at8], 1))]
        for shrink, down, side in zip(self.shrink, self.down, (at16, at32), strict=True):
            levels.append(down(torch.cat([shrink(levels[-1]), side], 1)))
        return torch.cat([self.boxes(level, x) for level, x in enumerate(levels)], 1)

    def boxes(self, level, x):
        rows, columns = int(x.shape[2]), int(x.shape[3])
        y = self.heads[level](x).view(1, 3, -1, rows, columns).permute(0, 1, 3, 4, 2).sigmoid()
        cells = torch.tensor([[[c - 0.5, r - 0.5] for c in range(columns)] for r in range(rows)])
        centres = (2 * y[..., :2] + cells) * (8 << level)
        sizes = (2 * y[..., 2:4]) ** 2 * torch.tensor(self.ANCHORS[level]).float().view(3, 1, 1, 2)
        return torch.cat([centres, sizes, y[..., 4:]], 4).view(1, 3 * rows * columns, -1)


class SqueezeExcite(nn.Sequential):
    def __init__(self, width):
        narrow = (width // 4 + 7) // 8 * 8
        gate = nn.Conv2d(width, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, width, 1), nn.Hardsigmoid()
        super().__init__(nn.AdaptiveAvgPool2d(1), *gate)

    def forward(self, x):
        return x * super().forward(x)


def inverted_residual(inputs, hidden, outputs, kernel, stride, activation, excite=False):
    layers = [conv_unit(inputs, hidden, activation=activation)] if hidden != inputs else []
    layers.append(conv_unit(hidden, hidden, kernel, stride, hidden, activation))
    layers += [SqueezeExcite(hidden)] if excite else []
    layers.append(conv_unit(hidden, outputs, activation=nn.Identity))
    return (Residual if stride == 1 and inputs == outputs else nn.Sequential)(*layers)


def mobilenet_v2():
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    stages += [(6, 160, 3, 2), (6, 320, 1, 1)]
    layers, width = [conv_unit(3, 32, 3, 2, activation=nn.ReLU6)], 32
    for growth, outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            layers.append(inverted_residual(width, growth * width, outputs, 3, stride, nn.ReLU6))
            width = outputs
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1000)
    return nn.Sequential(*layers, conv_unit(width, 1280, activation=nn.ReLU6), *head)


def mobilenet_v3():
    """The small one."""
    relu, swish = nn.ReLU, nn.Hardswish
    blocks = [(16, 16, 3, 2, relu, True), (72, 24, 3, 2, relu, False), (88, 24, 3, 1, relu, False)]
    blocks += [(96, 40, 5, 2, swish, True), *2 * [(240, 40, 5, 1, swish, True)]]
    blocks += [(120, 48, 5, 1, swish, True), (144, 48, 5, 1, swish, True)]
    blocks += [(288, 96, 5, 2, swish, True), *2 * [(576, 96, 5, 1, swish, True)]]
    layers, width = [conv_unit(3, 16, 3, 2, activation=swish)], 16
    for block in blocks:
        layers.append(inverted_residual(width, *block))
        width = block[1]
    layers += [conv_unit(width, 576, activation=swish), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(576, 1024), swish(), nn.Linear(1024, 1000))


class UNetLevel(nn.Module):
    """Goes up by transposed convolution at odd depths, and by bilinear resizing at even ones."""

    def __init__(self, inputs, width, depth):
        super().__init__()

        def twice(first):
            return nn.Sequential(
                *(conv_unit(c, width, 3, activation=nn.ReLU) for c in (first, width))
            )

        self.before, self.below = twice(inputs), None
        if depth > 0:
            up = nn.ConvTranspose2d(2 * width, width, 2, 2)
            if depth % 2 == 0:
                up = nn.Sequential(nn.Conv2d(2 * width, width, 1), nn.Upsample(None, 2, "bilinear"))
            self.below = nn.Sequential(nn.MaxPool2d(2), UNetLevel(width, 2 * width, depth - 1), up)
            self.after = twice(2 * width)

    def forward(self, x):
        x = self.before(x)
        return x if self.below is None else self.after(torch.cat([x, self.below(x)], 1))


def unet(width=32, depth=4):
    return nn.Sequential(UNetLevel(3, width, depth), nn.Conv2d(width, 2, 1))


def resnet(widths=(16, 32)):
    def stage(inputs, width):
        block = (
            conv_unit(width, width, 3, 1, 1, nn.ReLU),
            conv_unit(width, width, 3, 1, 1, nn.Identity),
        )
        return nn.Sequential(
            conv_unit(inputs, width, 3, 2, 1, nn.ReLU), Residual(*block), nn.ReLU()
        )

    stem = conv_unit(3, widths[0], 7, 2, 1, nn.ReLU), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)
    return nn.Sequential(*stem, *map(stage, (widths[0], *widths), widths), *head)


class LlamaBlock(nn.Module):
    """RMS norms, rotary embeddings, causal grouped-query attention and a gated MLP."""

    def __init__(self, width=512, heads=8, groups=2, hidden=1376):
        super().__init__()
        self.size, self.repeats = width // heads, heads // groups
        widths = width, groups * self.size, groups * self.size, width, hidden, hidden
        linears = [nn.Linear(width, outputs, bias=False) for outputs in widths]
        self.query, self.key, self.value, self.output, self.gate, self.up = linears
        self.down = nn.Linear(hidden, width, bias=False)
        self.scales = nn.Parameter(1 + 0.1 * torch.randn(2, width))

    def norm(self, x, index):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.scales[index]

    def heads(self, x, rotate):
        length, half = int(x.shape[1]), self.size // 2
        x = x.view(1, length, -1, self.size).transpose(1, 2)
        if not rotate:
            return x
        angles = np.tile(np.outer(np.arange(length), 1e4 ** (-np.arange(half) / half)), 2)
        cos, sin = (torch.tensor(f(angles), dtype=torch.float32) for f in (np.cos, np.sin))
        return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin

    def shared(self, x):
        return x[:, :, None].expand(-1, -1, self.repeats, -1, -1).flatten(1, 2)

    def forward(self, x):
        length, y = int(x.shape[1]), self.norm(x, 0)
        keys = self.shared(self.heads(self.key(y), True))
        scores = self.heads(self.query(y), True) @ keys.transpose(2, 3) * self.size**-0.5
        future = torch.tensor(np.triu(np.ones((length, length), bool), 1))
        weights = scores.masked_fill(future, -torch.inf).softmax(-1)
        context = weights @ self.shared(self.heads(self.value(y), False))
        x = x + self.output(context.transpose(1, 2).flatten(2))
        y = self.norm(x, 1)
        return x + self.down(F.silu(self.gate(y)) * self.up(y))


class Swap(nn.Module):
    def forward(self, x):
        return x.transpose(1, 2)


def mixer(side=28, patch=4, width=72, layers=2):
    tokens = (side // patch) ** 2

    def mlp(size):
        return nn.Linear(size, 2 * size + 1), nn.GELU(), nn.Linear(2 * size + 1, size)

    blocks = []
    for _ in range(layers):
        blocks.append(Residual(nn.LayerNorm(width), Swap(), *mlp(tokens), Swap()))
        blocks.append(Residual(nn.LayerNorm(width), *mlp(width)))
    head = nn.LayerNorm(width), Swap(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, 10)
    return nn.Sequential(nn.Conv2d(3, width, patch, patch), nn.Flatten(2), Swap(), *blocks, *head)


def encoder(width=72, heads=3, layers=2):
    layer = nn.TransformerEncoderLayer(width, heads, 3 * width + 5, 0, "gelu", batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


def to_onnx(module, inputs):
    """`inputs` are arrays by name, in the order of `forward`'s parameters."""
    file = io.BytesIO()
    examples = tuple(torch.tensor(array) for array in inputs.values())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(), examples, file, input_names=list(inputs), opset_version=17, dynamo=False
        )
    return onnx.load_from_string(file.getvalue())


def seeded(make, shape):
    """The ONNX model of `make()`, and an input for it."""
    torch.manual_seed(0)
    module = make()
    # Statistics from one batch keep every layer's values near 1. A shift above zero keeps a
    # network that was never trained from magnifying each rounding error layer by layer.
    norms = [part for part in module.modules() if isinstance(part, nn.BatchNorm2d)]
    with torch.no_grad():
        for norm in norms:
            norm.momentum = 1
            norm.weight.uniform_(0.3, 0.7)
            norm.bias.uniform_(0.2, 0.8)
        if norms:
            module.train()(torch.randn(shape))
    inputs = {"x": torch.randn(shape).numpy()}
    return to_onnx(module, inputs), inputs

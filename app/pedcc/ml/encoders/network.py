"""The encoder in PyTorch: the definition that every engine must agree with."""

from pathlib import Path

import safetensors.torch
import timm
import torch
from timm.layers.attention import Attention
from timm.models.vision_transformer import Block, VisionTransformer, checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.merging import Merge
from pedcc.ml.encoders.spec import EncoderSpec

# The mean patch adds two points on line drawings. At the class token's length it costs one on photos.
MEAN_PATCH_LENGTH = 0.4


class EncoderNetwork(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, weights: Path) -> None:
        super().__init__()
        is_transformer = timm.is_model(spec.architecture) and spec.architecture.startswith(("vit_", "deit"))
        model = timm.create_model(spec.architecture, num_classes=0, img_size=spec.size) if is_transformer else None
        if not isinstance(model, VisionTransformer) or not model.has_class_token:
            raise Misconfigured(f"{spec.architecture!r} is not a timm vision transformer with a class token.")
        try:
            # The filter resamples the position embedding when the input is not of the size it was trained on.
            state = checkpoint_filter_fn(safetensors.torch.load_file(weights), model)
            model.load_state_dict({name: value for name, value in state.items() if not name.startswith("head.")})
        except (RuntimeError, safetensors.SafetensorError) as error:
            raise Misconfigured(f"{weights} does not hold a {spec.architecture}: {error}") from error
        self.transformer = model
        self.merges = nn.ModuleDict({str(block): Merge(kept) for block, kept in spec.merges})
        self.register_buffer("mean", 255 * torch.tensor(spec.mean))
        self.register_buffer("std", 255 * torch.tensor(spec.std))
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Map uint8 [B, size, size, 3] to [B, D]: the class token, and the mean patch as it enters the last block."""
        model = self.transformer
        images = ((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2)
        tokens = model.norm_pre(model._pos_embed(model.patch_embed(images)))
        sizes, bias = torch.ones_like(tokens[..., :1]), None
        *blocks, last = model.blocks
        for index, block in enumerate(blocks):
            assert isinstance(block, Block)
            tokens, query, keys = _attend(block, tokens, bias)
            if str(index) in self.merges:
                tokens, sizes = self.merges[str(index)](tokens, sizes, query, keys)
                bias = sizes.log().transpose(1, 2)[:, None]  # a token is attended to as all its patches would be
            tokens = _feed_forward(block, tokens)
        assert isinstance(last, Block)
        token = model.norm(_feed_forward(last, _attend(last, tokens, bias, asking=1)[0]))[:, 0]
        patch = model.norm(tokens)[:, model.num_prefix_tokens :].float().mean(dim=1)
        return torch.cat([functional.normalize(token.float()), MEAN_PATCH_LENGTH * functional.normalize(patch)], dim=1)


def _attend(
    block: Block, tokens: Tensor, bias: Tensor | None, asking: int | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """The first `asking` of tokens [B, N, C] after the block's attention, the class token's query, and all keys."""
    attention = block.attn
    assert isinstance(attention, Attention)
    packed = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, attention.head_dim))
    queries, keys, values = packed.permute(2, 0, 3, 1, 4).unbind()
    queries, keys = attention.q_norm(queries), attention.k_norm(keys)
    if asking:
        queries, tokens = queries[:, :, :asking], tokens[:, :asking]
    mixed = functional.scaled_dot_product_attention(queries, keys, values, attn_mask=bias)
    update = attention.proj(attention.norm(mixed.transpose(1, 2).flatten(2)))
    return tokens + block.ls1(update), queries[:, :, :1] * attention.scale, keys


def _feed_forward(block: Block, tokens: Tensor) -> Tensor:
    fed: Tensor = tokens + block.ls2(block.mlp(block.norm2(tokens)))
    return fed

"""A plain vision transformer as an encoder in PyTorch: the definition that every runtime must agree with."""

from pathlib import Path

import safetensors.torch
import timm
import torch
from timm.layers.attention import Attention
from timm.layers.patch_embed import PatchEmbed
from timm.models.vision_transformer import Block, VisionTransformer, checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.dinov2_weights import in_timms_layout
from pedcc.ml.encoders.spec import EncoderSpec


class EncoderNetwork(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, weights: Path | None) -> None:
        """With no `weights`, the caller loads them."""
        super().__init__()
        is_transformer = timm.is_model(spec.architecture) and spec.architecture.startswith(("vit_", "deit"))
        size = spec.input_size
        model = timm.create_model(spec.architecture, num_classes=0, img_size=size) if is_transformer else None
        if not (
            isinstance(model, VisionTransformer) and model.has_class_token and type(model.patch_embed) is PatchEmbed
        ):
            raise Misconfigured(f"{spec.architecture!r} is not a plain timm vision transformer with a class token.")
        if weights and not spec.tuned:
            _load_published(model, spec, weights)
        model.blocks = model.blocks[: spec.depth]
        self.transformer = model
        self.dimension = 2 * model.embed_dim
        self._mean_patch_length = spec.mean_patch_length
        self.patch_embed = _PatchEmbedding(model)
        self.register_buffer("mean", 255 * torch.tensor(spec.mean).repeat(spec.patch**2), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(spec.std).repeat(spec.patch**2), persistent=False)
        if weights and spec.tuned:
            self.load_state_dict(safetensors.torch.load_file(weights))
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor, positions: Tensor) -> Tensor:
        """Map a batch of `Patches` to [B, D]: the class token, and the mean patch as it enters the last block."""
        *blocks, last = self.transformer.blocks
        tokens = self._embedded(pixels, positions)
        for block in blocks:
            tokens = block(tokens)
        assert isinstance(last, Block)
        return self._pooled(tokens, _class_token_after(last, tokens))

    def at_every_depth(self, pixels: Tensor, positions: Tensor) -> Tensor:
        """What `forward` would give with one block, with two, and so on: [B, blocks, D]."""
        tokens, features = self._embedded(pixels, positions), []
        for block in self.transformer.blocks:
            before, tokens = tokens, block(tokens)
            features.append(self._pooled(before, tokens[:, :1]))
        return torch.stack(features, dim=1)

    def tokens(self, pixels: Tensor, positions: Tensor) -> Tensor:
        """After the last block: [B, 1 + N, C], the class token and then each patch."""
        model = self.transformer
        tokens = model.norm(model.blocks(self._embedded(pixels, positions)))
        return torch.cat([tokens[:, :1], tokens[:, model.num_prefix_tokens :]], dim=1)

    def layers(self) -> list[list[nn.Parameter]]:
        """The weights that shape the features, from the input on."""
        parts = [self.patch_embed, *self.transformer.blocks, self.transformer.norm]
        return [list(part.parameters()) for part in parts]

    def to_bytes(self) -> bytes:
        """The file of a tuned encoder."""
        return safetensors.torch.save({name: v.cpu().half().contiguous() for name, v in self.state_dict().items()})

    def _embedded(self, pixels: Tensor, positions: Tensor) -> Tensor:
        scaled = (pixels.to(self.mean.dtype) - self.mean) / self.std
        tokens: Tensor = self.transformer.norm_pre(self.patch_embed(scaled, positions))
        return tokens

    def _pooled(self, tokens: Tensor, class_token: Tensor) -> Tensor:
        model = self.transformer
        token = model.norm(class_token)[:, 0]
        patch = model.norm(tokens)[:, model.num_prefix_tokens :].float().mean(dim=1)
        return torch.cat(
            [functional.normalize(token.float()), self._mean_patch_length * functional.normalize(patch)], dim=1
        )


def cut_into_patches(images: Tensor, patch: int) -> Tensor:
    """Map [B, 3, height, width] to [B, N, patch · patch · 3], row after row."""
    grid: Tensor = images.unflatten(3, (-1, patch)).unflatten(2, (-1, patch))
    return grid.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)


def _load_published(model: VisionTransformer, spec: EncoderSpec, weights: Path) -> None:
    try:
        # The filter resamples the position embedding when the input is not of the size it was trained on.
        state = checkpoint_filter_fn(in_timms_layout(safetensors.torch.load_file(weights)), model)
        model.load_state_dict({name: value for name, value in state.items() if not name.startswith("head.")})
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise Misconfigured(f"The weights of {spec.source} are not those of a {spec.architecture}: {error}") from error


class _PatchEmbedding(nn.Module):
    """timm's patch and position embeddings, for any choice of patches."""

    def __init__(self, model: VisionTransformer) -> None:
        super().__init__()
        embedding = model.patch_embed
        assert isinstance(embedding, PatchEmbed)
        assert embedding.num_patches
        self.projection = nn.Linear(embedding.proj.weight[0].numel(), model.embed_dim, embedding.proj.bias is not None)
        self.projection.weight.data = embedding.proj.weight.data.permute(0, 2, 3, 1).flatten(1)
        if embedding.proj.bias is not None:
            self.projection.bias.data = embedding.proj.bias.data.clone()
        blank = model._pos_embed(torch.zeros(1, embedding.num_patches, model.embed_dim)).detach()
        self.prefix = nn.Parameter(blank[:, : model.num_prefix_tokens].clone())
        self.places = nn.Parameter(blank[0, model.num_prefix_tokens :].clone())

    def forward(self, pixels: Tensor, positions: Tensor) -> Tensor:
        patches = self.projection(pixels) + functional.embedding(positions, self.places)
        return torch.cat([self.prefix.expand(pixels.shape[0], -1, -1), patches], dim=1)


def _class_token_after(block: Block, tokens: Tensor) -> Tensor:
    """The block's output [B, 1, C] for the first of tokens [B, N, C] alone."""
    attention = block.attn
    assert isinstance(attention, Attention)
    packed = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, attention.head_dim))
    queries, keys, values = packed.permute(2, 0, 3, 1, 4).unbind()
    mixed = functional.scaled_dot_product_attention(attention.q_norm(queries[:, :, :1]), attention.k_norm(keys), values)
    token = tokens[:, :1] + block.ls1(attention.proj(attention.norm(mixed.transpose(1, 2).flatten(2))))
    fed: Tensor = token + block.ls2(block.mlp(block.norm2(token)))
    return fed

"""One training step of a one-layer Llama, and one FP8 product, for opcodes.py to profile."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import LlamaConfig, LlamaForCausalLM

# Wide enough that cuBLAS and cuDNN choose the kernels that they would for a real model.
WIDTH, VOCABULARY, BATCH, TOKENS = 2048, 8192, 4, 1024


def main() -> None:
    torch.manual_seed(1)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=WIDTH,
        intermediate_size=4 * WIDTH,
        num_hidden_layers=1,
        num_attention_heads=WIDTH // 128,
        max_position_embeddings=TOKENS,
        use_cache=False,
        attn_implementation="sdpa",
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).train()
        tokens = torch.randint(VOCABULARY, (BATCH, TOKENS))
        a, b = (torch.randn(2 * WIDTH, 2 * WIDTH).to(torch.float8_e4m3fn) for _ in range(2))
        scale = torch.ones(())
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION), torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        torch._scaled_mm(a, b.t(), scale_a=scale, scale_b=scale, out_dtype=torch.bfloat16)
        torch.cuda.synchronize()

    step()
    torch.cuda.profiler.start()
    step()
    torch.cuda.profiler.stop()


if __name__ == "__main__":
    main()

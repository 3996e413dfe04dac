"""The joint reconstruction model: shape VAE, point encoder, diffusion transformer and flow sampler."""

# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up --build
x-gpu: &gpu
  build:
    context: .
    args: {TORCH_INDEX: ""}
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  first-model: *gpu
  trainer: *gpu

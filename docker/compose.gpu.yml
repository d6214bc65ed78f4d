# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up --build
x-gpu: &gpu
  build:
    context: .
    args: {TORCH_INDEX: ""}
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

# Names of their own, or compose would reuse the CPU images that it built earlier.
# `localhost` keeps it from pulling a namesake from Docker Hub.
services:
  first-model:
    <<: *gpu
    image: localhost/ucc-first-model-cuda
  trainer:
    <<: *gpu
    image: localhost/ucc-trainer-cuda

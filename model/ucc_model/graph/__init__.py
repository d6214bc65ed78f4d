"""The paper: LightGCN, augmentation, losses, generation and momentum."""

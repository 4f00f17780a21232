"""LakeLogic contracts, also published as Open Lakehouse Contracts."""

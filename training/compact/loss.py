"""What the network is asked to do: name the class, and describe it as the teacher does."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.compact.network import EMBEDDING_SIZE

SCALE = 30
TEACHER_WEIGHT = 12


class Loss(nn.Module):
    """Additive-margin softmax, plus the cosine distance to the teacher's vector for the class."""

    def __init__(self, descriptions: Tensor) -> None:
        super().__init__()
        num_classes, teacher_size = descriptions.shape
        self.descriptions = descriptions
        self.centres = nn.Parameter(0.03 * torch.randn(num_classes, EMBEDDING_SIZE))
        self.to_teacher = nn.Parameter(0.05 * torch.randn(EMBEDDING_SIZE, teacher_size))

    def forward(self, embeddings: Tensor, classes: Tensor, margin: float) -> Tensor:
        directions = functional.normalize(embeddings.float())
        logits = SCALE * (directions @ functional.normalize(self.centres).T).float()
        logits[torch.arange(len(classes)), classes] -= SCALE * margin
        described = (directions @ self.to_teacher).float()
        agreement = functional.cosine_similarity(described, self.descriptions[classes]).mean()
        return functional.cross_entropy(logits, classes) + TEACHER_WEIGHT * (1 - agreement)

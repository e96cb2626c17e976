"""The weights of the two blends."""

from app.api.http.routing import create_router
from app.api.routes.dependencies import RecommenderDep, ServiceDep
from app.serving import answers, weights
from app.serving.options import Pins, PreviewRequest
from app.serving.replies import HybridWeights, Preview
from models.base import Task

router = create_router("hybrid")


@router.get("/hybrid/weights")
def get_weights(recommender: RecommenderDep) -> HybridWeights:
    """The weights in force, and the learned ones."""
    return weights.describe(recommender.refresh())


@router.put("/hybrid/weights")
def pin_weights(service: ServiceDep, recommender: RecommenderDep, body: Pins) -> HybridWeights:
    """Set the weights of either blend yourself. They apply at once, and also to later versions."""
    weights.pin(service.database, recommender.refresh(), body)
    return weights.describe(recommender.refresh())


@router.delete("/hybrid/weights")
def unpin_weights(
    service: ServiceDep, recommender: RecommenderDep, blend: Task | None = None
) -> HybridWeights:
    """Return to the learned weights: of one blend, or by default of both."""
    weights.unpin(service.database, blend)
    return weights.describe(recommender.refresh())


@router.post("/hybrid/preview")
async def preview_weights(recommender: RecommenderDep, body: PreviewRequest) -> Preview:
    """Validation metrics for these weights beside the live ones. It changes nothing."""
    return await answers.preview(recommender, body)

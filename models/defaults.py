"""The members that `models: null` stands for."""

from models.base import Config
from models.baselines.bias import BiasConfig
from models.baselines.popular import PopularConfig, TrendingConfig
from models.dataset import Dataset


def default_members(data: Dataset, memory: int) -> dict[str, Config]:
    members: list[Config] = [TrendingConfig() if data.dated else PopularConfig()]
    if len(data.rated.values):
        members.append(BiasConfig())
    return {config.kind: config for config in members}

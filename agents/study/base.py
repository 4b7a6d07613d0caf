"""What the runner needs of a paper's study."""

import abc
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import pydantic

from ..commands.folder import FolderSettings
from ..core.settings import setting


class StudySettings(FolderSettings, frozen=True):
    when_quick: ClassVar[dict[str, int]]  # the defaults of a smoke run

    quick: bool = setting(False, "a smoke run of every part: under ten minutes on two cores")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_quick_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return cls.when_quick | given if given.get("quick") else given


@dataclasses.dataclass(frozen=True)
class BaseStudy(abc.ABC):
    """It has runs to train, and then groups of matches to play. Each of either is one job."""

    game: ClassVar[str]
    schema: ClassVar[type[StudySettings]]

    folder: Path
    settings: dict[str, Any]

    @abc.abstractmethod
    def check(self, before: dict[str, Any]) -> None:
        """Refuses settings that cannot work. `before` are those until this resume."""

    @property
    @abc.abstractmethod
    def runs(self) -> Sequence[Any]: ...

    def path(self, run: Any) -> Path:
        return self.folder.absolute() / "runs" / str(run)

    @abc.abstractmethod
    def training(self, run: Any) -> dict[str, Any]:
        """The keywords of `agents.train`, with `total_steps`."""

    @abc.abstractmethod
    def is_trained(self, run: Any) -> bool: ...

    def keep(self, run: Any, loop: Any, seed: int, steps: int) -> None:  # noqa: B027
        """Called after each update of each seed, for a study that keeps earlier policies."""

    @property
    @abc.abstractmethod
    def groups(self) -> Sequence[int]: ...

    @abc.abstractmethod
    def files(self, group: int) -> list[Path]:
        """The results of a group's matches. It is played once all exist."""

    @abc.abstractmethod
    def play(self, group: int) -> None: ...

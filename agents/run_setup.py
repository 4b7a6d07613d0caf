"""From the keywords of `train` to what the trainer takes: settings, games, networks and agents."""

import collections
import dataclasses
import difflib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax.core.game import Game
from powergrid_jax.core.seating import Seating
from powergrid_jax.core.wrapper import EnvWrapper

from . import snapshots
from .baselines.mmd import MMD
from .baselines.pqn import PQN
from .core.imports import imported, qualified_name
from .core.network import (
    Architecture,
    Layers,
    Params,
    is_users,
    num_bytes,
    read_network,
    read_observe,
)
from .core.policy import Policy
from .core.spec import GameSpec
from .games import GAMES, POWER_GRID, check_same_game, spec_for, spec_named
from .loading import AgentLike, label, read_policy, seat
from .networks import make_network
from .networks.agent import fitted_params
from .rl import PPO, RecurrentPPO
from .rl.config import Config
from .rl.defaults import with_defaults
from .rl.games import TrainingGame, one_for_each_seat
from .runs.folder import Checkpoint
from .runs.learner import Learner, class_of
from .runs.trainer import Trainer
from .runs.update import Update

_AGENT_SETTINGS = ("opponents", "eval_opponents", "imitate")
_LAYER_SETTINGS = Layers._fields
_OPTIMIZER_SETTINGS = ("optimiser", "learning_rate", "anneal", "max_grad_norm", "weight_decay")
ALGORITHMS = {"ppo": PPO, "recurrent-ppo": RecurrentPPO, "mmd": MMD, "pqn": PQN}


class RunSetup:
    """`given` holds only the keywords that have a value. With a checkpoint, they must agree."""

    def __init__(self, env: Any, given: Mapping[str, Any], checkpoint: Checkpoint | None) -> None:
        self._checkpoint, self._saved = checkpoint, checkpoint.config if checkpoint else None
        self._given = dict(given)
        self._reward = self._given.pop("reward") if callable(given.get("reward")) else None
        self._start, self._record = self._given.pop("start", None), self._given.pop("record", None)
        if isinstance(given.get("optimizer"), str):  # the flag is spelt the British way
            self._given["optimiser"] = self._given.pop("optimizer")
        self._optimizer = self._given.pop("optimizer", None)
        self._functions: dict[str, AgentLike] = {}  # agents, by the name that stands for each

        specs = _specs_of(env, self._given.pop("game", None), self._saved)
        self._observe = read_observe(
            self._given.pop("observe", ""), [spec.wrapper for spec in specs]
        )
        self._specs = self._with_options(specs, chosen=env is not None)
        self._check_keywords()
        self._initial = self._read_initial_policy()
        if self._initial and "observation" not in given:
            self._specs = [
                spec.observed_as(self._initial.metadata.settings[0]) for spec in self._specs
            ]
        self._architecture = self._read_architecture()
        self._algorithm = self._read_algorithm()
        self.config = self._read_config()
        if not is_users(self._architecture.kind):
            layers = Layers(*(getattr(self.config, name) for name in _LAYER_SETTINGS))
            self._architecture = dataclasses.replace(self._architecture, layers=layers)

    @property
    def spec(self) -> GameSpec:
        """The spec of the first game."""
        return self._specs[0]

    def trainer(self, devices: Sequence[Any] = (), progress: bool = False) -> Trainer:
        """Give `devices` only to compile for hardware that is not here."""
        learner = Learner(self._algorithm, self._optimizer)
        trainer = Trainer(self.config, self._games, learner, devices, progress)
        if is_users(self.config.algorithm) or self._optimizer:
            Update(trainer)  # which names a mistake before anything compiles
        return trainer

    def eval_opponents(self) -> dict[str, Seating]:
        """Those who take the other seats when the run is evaluated, by name."""
        config, seats = self.config, self.spec.wrapper.num_players - 1
        present = [config.opponents[place] for place in config.opponents_of(0)]
        if config.scheme == "fixed" and not config.eval_opponents:
            return {", ".join(dict.fromkeys(present)): self._games[0].opponents}
        names = config.eval_opponents or present or ("random",)
        return {name.removesuffix(":"): self._seat(self.spec, [name] * seats) for name in names}

    def first_params(self) -> Params:
        if not self._initial:
            return None
        return fitted_params(self._initial, self.spec, self._games[0].network)

    def _with_options(self, specs: list[GameSpec], chosen: bool) -> list[GameSpec]:
        """Applies any preset, and those of the keywords that are options of the game."""
        preset: Mapping[str, Any] = {}
        if "preset" in self._given:
            presets = specs[0].presets
            name = Entry(self._given.pop("preset")).choice("preset", list(presets))
            preset = presets[name]
            self._given = {k: v for k, v in preset.items() if k != "games"} | self._given
        changes = {key: self._given.pop(key) for key in specs[0].options if key in self._given}
        if games := preset.get("games"):
            if chosen or changes:
                what = f"`{next(iter(changes))}`" if changes else "game"
                raise ValueError(f"`preset` {name} has its own games, and takes no {what}")
            return list(map(spec_for, games()))
        specs = [spec_for(spec.variant(**changes)) for spec in specs] if changes else specs
        if changes.keys() & {"alpha", "beta"} and specs[0].settings["reward"] != "paper":
            raise ValueError("`alpha` and `beta` need `reward` paper")
        return specs

    def _check_keywords(self) -> None:
        for name in self._given.keys() - (valid := Config.flags().keys()):
            if name == "reward":
                raise ValueError("`reward` must be a function (state, action, after) in this game")
            close = difflib.get_close_matches(name, [*valid, *self.spec.options], n=1)
            hint = f"did you mean {close[0]!r}?" if close else "python -m agents.ppo --help has all"
            raise ValueError(f"unknown setting {name!r}; {hint}")

    def _read_initial_policy(self) -> Policy | None:
        source = self._given.get("init_from", "")
        if source != "":
            self._given["init_from"] = self._name_of(source)
        return None if source == "" or self._saved else read_policy(source, self.spec)

    def _read_architecture(self) -> Architecture:
        """The network and its observation: as given, or else as the run or its first policy has."""
        (kind, module), observe = read_network(self._given.pop("network", "")), self._observe

        if self._saved:
            source, before = (
                "this run",
                Architecture(self._saved.network, observe=self._saved.observe),
            )
        elif self._initial:
            source, before = "`init_from`", self._initial.architecture
        else:
            default = "flat" if observe else self.spec.networks[0]
            return Architecture(kind or default, module=module, observe=observe)

        module = before.module if module is None else module
        architecture = Architecture(
            kind or before.kind, module=module, observe=observe or before.observe
        )
        for part, name in architecture.missing.items():
            raise ValueError(
                f"{source} has your own {part}, and opening a file imports no code; "
                f"give {name} as `{part}`"
            )
        for part, old in before.names.items():
            # A user's code may have moved since, so it need only be the user's again.
            if old != architecture.names[part] and not (
                is_users(old) and is_users(architecture.names[part])
            ):
                raise ValueError(f"{source} has `{part}` {old or 'unset'}, which cannot change")
        return architecture

    def _read_algorithm(self) -> Any:
        """Returns the algorithm's class, and puts its name into the settings."""
        given, before = (
            self._given.get("algorithm", ""),
            self._saved.algorithm if self._saved else "",
        )
        if given == "" and is_users(before):
            raise ValueError(
                f"this run has your own algorithm, and opening a file imports no code; "
                f"give {before} as `algorithm`"
            )
        if given == "":
            architecture, has_memory = self._architecture, False
            if is_users(architecture.kind):
                has_memory = make_network(self.spec, architecture).has_memory
            given = before or ("recurrent-ppo" if has_memory else "ppo")
        if isinstance(given, str) and is_users(given):
            given = imported(given)
        elif isinstance(given, str):
            given = ALGORITHMS[Entry(given).choice("algorithm", list(ALGORITHMS))]
        name = next((name for name, kind in ALGORITHMS.items() if kind is given), "")
        name = name or qualified_name(class_of(given))
        # A user's class may have moved to another module since.
        is_same = is_users(before) and before.partition(":")[2] == name.partition(":")[2]
        self._given["algorithm"] = before if is_same else name
        return given

    def _read_config(self) -> Config:
        given, architecture = self._given, self._architecture
        if any(isinstance(own, list | tuple) for own in _listed(given.get("opponents", ()))):
            given["opponents"], given["opponents_by_game"] = self._read_opponents_by_game()
        for setting in _AGENT_SETTINGS:
            if setting in given:
                given[setting] = self._names_of(setting, given[setting])
        parts = {"reward": self._reward, "start": self._start}
        parts |= {"optimizer": self._optimizer, "record": self._record}
        if self._optimizer and (named := [name for name in _OPTIMIZER_SETTINGS if name in given]):
            raise ValueError(
                f"`{named[0]}` is for the built-in optimiser; put it in your `optimizer`"
            )
        algorithm = class_of(self._algorithm)
        if given.get("imitate") and PPO not in getattr(algorithm, "__mro__", ()):
            raise ValueError("`imitate` is part of PPO's loss, and this `algorithm` has another")
        if getattr(algorithm, "needs_sequences", False) and given.setdefault("keep", 1) != 1:
            raise ValueError(
                "`keep` must be 1 for a network with a memory, which needs whole rollouts"
            )
        given |= {
            **architecture.names,
            "custom": tuple(part for part, function in parts.items() if function is not None),
            "game_name": self.spec.name,
            "game": self.spec.settings,
            "also_games": tuple(spec.settings for spec in self._specs[1:]),
        }
        config = self._resumed(self._saved) if self._saved else self._fresh()
        has_own_features = architecture.kind != "flat" and architecture.kind in self.spec.networks
        if has_own_features and config.game.get("observation", "full") != "full":
            raise ValueError(
                f"`observation` needs `network` flat; {architecture.kind} has its own features"
            )
        return config

    def _fresh(self) -> Config:
        if is_users(self._architecture.kind) and (
            named := [n for n in _LAYER_SETTINGS if n in self._given]
        ):
            raise ValueError(f"`{named[0]}` is for the built-in networks, not for your own")
        layers = self._initial.architecture.layers if self._initial else None
        inherited = layers._asdict() if layers else {}
        row_bytes = 0  # the built-in observations are small
        if self._architecture.users_parts or self._architecture.observe:
            sized = dataclasses.replace(self._architecture, layers=Layers((1,), "relu", True))
            row_bytes = num_bytes(make_network(self.spec, sized).observation_shapes)
        config = with_defaults(self.spec, inherited | self._given, row_bytes)
        for name, value in inherited.items():
            if getattr(config, name) != value:
                raise ValueError(f"`init_from` has `{name}` {value}, which cannot change")
        return config

    def _resumed(self, saved: Config) -> Config:
        for setting in _AGENT_SETTINGS:
            if setting not in self._given:
                names = [saved.imitate] if setting == "imitate" else getattr(saved, setting)
                snapshots.check_no_code(self.spec, filter(None, names), f"give `{setting}` again")
        for part in set(saved.custom) - set(self._given["custom"]):
            raise ValueError(f"this run has your own {part}; give it to agents.train again")
        same = {name: getattr(saved, name) for name in ("network", "observe", "game_name")}
        return saved.resumed(**self._given | same)

    def _read_opponents_by_game(self) -> tuple[list[str], list[list[int]]]:
        """From a list of opponents for each listed game: all of them, and who plays each kind."""
        lists = [self._names_of("opponents", own) for own in self._given["opponents"]]
        if len(lists) != len(self._specs) or not all(lists):
            raise ValueError(f"`opponents` must have some for each of the {len(self._specs)} games")
        by_game: dict[Any, tuple[str, ...]] = {}
        for game, names in zip(self._listed_games, lists, strict=True):
            if by_game.setdefault(game, names) != names:
                raise ValueError("a game that is listed again must have the same `opponents`")
        # An opponent that is named again in one game is another member, with another share.
        members: dict[tuple[str, int], int] = {}
        more = self._given.get("also_players", self._saved.also_players if self._saved else ())
        places = []
        for (spec, _), names in by_game.items():
            own = [(name, names[:n].count(name)) for n, name in enumerate(names)]
            kinds = len({spec.wrapper.num_players, *_listed(more)})
            places += [[members.setdefault(member, len(members)) for member in own]] * kinds
        return [name for name, _ in members], places

    def _names_of(self, setting: str, value: Any) -> Any:
        if setting == "imitate":
            return self._name_of(value)
        return tuple(map(self._name_of, _listed(value)))

    def _name_of(self, agent: AgentLike) -> str:
        """A run's settings hold names alone. Different functions get different ones."""
        if not callable(agent):
            return label(agent) if hasattr(agent, "__fspath__") else _checked_name(agent)
        name, number = snapshots.function_name(label(agent)), 1
        while self._functions.setdefault(name, agent) is not agent:
            number += 1
            name = snapshots.function_name(f"{label(agent)} #{number}")
        return name

    def _seat(self, spec: GameSpec, names: Sequence[str]) -> Seating:
        """After a resume, the folder's own copies play."""

        def source(name: str) -> AgentLike:
            if name in self._functions or not self._checkpoint or name not in self.config.agents:
                return self._functions.get(name, name)
            folder, config = self._checkpoint.file.path.parent, self.config
            return snapshots.kept_agent(spec, folder, config.agents, name, config.names_version)

        return seat(spec, list(map(source, names)), names)

    @property
    def _listed_games(self) -> list[tuple[GameSpec, Any]]:
        """The games as the user listed them, each with its `start`."""
        starts = self._start
        if not isinstance(starts, list | tuple):
            starts = [starts for _ in self._specs]
        if len(starts) != len(self._specs) or not all(s is None or callable(s) for s in starts):
            wanted = "a function of a key, or one for each game"
            raise ValueError(f"`start` must be {wanted}, not {shown(self._start)}")
        return list(zip(self._specs, starts, strict=True))

    @functools.cached_property
    def _games(self) -> list[TrainingGame]:
        """The kinds of game. One that is listed again gets another share."""
        games: list[TrainingGame] = []
        for (spec, start), times in collections.Counter(self._listed_games).items():
            own = spec.wrapper.num_players
            for players, share in collections.Counter([own, *self.config.also_players]).items():
                sized = spec if players == own else spec_for(spec.variant(num_players=players))
                games.append(self._game(sized, start, share * times, len(games)))
        return games

    def _game(self, spec: GameSpec, start: Any, share: int, number: int) -> TrainingGame:
        config, present = self.config, self.config.opponents_of(number)
        if config.scheme == "fixed":
            names = one_for_each_seat([config.opponents[place] for place in present], spec)
        else:  # these go by their places, and `random` costs nothing in that of an absent one
            names = [name if n in present else "random:" for n, name in enumerate(config.opponents)]
        taught = config.imitate and not 0 < config.imitation_games <= number
        return TrainingGame(
            spec=spec,
            wrapper=EnvWrapper(spec.game, start) if start else spec.wrapper,
            network=make_network(spec, self._architecture),
            opponents=self._seat(spec, names),
            teacher=self._seat(spec, [config.imitate]).agents[0] if taught else None,
            reward=self._reward,
            record=self._record,
            share=share,
        )


def _specs_of(env: Any, name: str | None, saved: Config | None) -> list[GameSpec]:
    """Without `env`, the games of the checkpoint, or else the built-in one of that name."""
    games: list[Game] = list(env) if type(env) in (list, tuple) else [env]
    if env is None and saved:
        if saved.game_name not in GAMES:
            raise ValueError(f"this run learns {saved.game_name}; give it to agents.train")
        make = spec_named(saved.game_name).make
        games = [make(**settings) for settings in (saved.game, *saved.also_games)]
    elif env is None:
        games = [spec_named(name or POWER_GRID).make()]
    if not games:
        raise ValueError("the list of games is empty")
    specs = list(map(spec_for, games))
    if saved:
        check_same_game("this run", saved.game_name, specs[0])
    if name and (named := spec_named(name).game_name) != specs[0].name:
        raise ValueError(f"`game` is {named}, but this run learns {specs[0].name}")
    return specs


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple | range) else [value]


def _checked_name(agent: Any) -> str:
    if not isinstance(agent, str):
        raise ValueError(f"an agent is a name, a path or a function, not {shown(agent)}")
    return agent

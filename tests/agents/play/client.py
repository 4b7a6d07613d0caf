"""Stands in for the play page, and sends what that would."""

import powergrid_jax as pg
from agents.play.server import Server
from tests.watching import game_against, paper_game, session_with


def client_of(app):
    """One that knows the token, as a browser does once it has the page's address."""
    client, (home,) = app.test_client(), app.url_map.iter_rules("page")
    client.open = lambda path, send=client.open, **more: send(home.rule + path[1:], **more)
    return client


class Page:
    """Sends what the page would. The person is first to move."""

    def __init__(self, file, env=None, first_state=None):
        env = env or paper_game().env
        first_state = first_state or env.from_setup(paper_game().setup)
        seat, agent = int(first_state.current_player), env.random_action
        self.game = game_against(env, first_state, agent, seat)
        self.file, self.session = file, session_with(self.game, file)
        self.server = Server(self.session)
        self.client = client_of(self.server.app)

    @property
    def view(self):
        return self.client.get("/game").json

    def post(self, name, headers=None, **body):
        body = {"version": self.view["version"]} | body
        return self.client.post(f"/{name}", json=body, headers=headers)

    def play_on(self, choices):
        """Wherever the person sits."""
        while not self.view["turn"]:
            self.post("skip")
        self.play(choices)

    def play(self, choices=1):
        for _ in range(choices):
            view = self.post("move", action=self.view["turn"]["choices"][-1]["action"]).json
            while not view["turn"]:
                view = self.post("skip").json


def moves_in(file):
    return list(pg.load_game(file).actions)

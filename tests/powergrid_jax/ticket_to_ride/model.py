"""The rules once more, in plain Python. No recorded game checks `printed`, so this does."""

import itertools
from collections import Counter


def longest_line(routes):
    """Tries every order of the routes (first, second, length) that makes a walk."""

    def onward(city, left):
        lines = [
            length + onward(first + second - city, left[:i] + left[i + 1 :])
            for i, (first, second, length, *_) in enumerate(left)
            if city in (first, second)
        ]
        return max(lines, default=0)

    return max((onward(city, routes) for route in routes for city in route[:2]), default=0)


class Model:
    def __init__(self, env, setup):
        self.board, self.options, self.seats = env.board, env.options, range(env.num_players)
        self.cards, self.tickets = iter(setup["cards"]), iter(setup["tickets"])
        self.deck = Counter(dict(zip(self.board.cards, self.board.deck, strict=True)))
        self.pile, self.discards = self.deck.copy(), Counter()
        self.shuffled, self.under = list(range(len(self.board.tickets))), []
        self.routes, self.held = [[] for _ in self.seats], [[] for _ in self.seats]
        self.cars = [self.board.cars for _ in self.seats]
        self.mover, self.turn, self.phase, self.last_turns = 0, 0, "setup", None
        self.row = [self.draw() for _ in range(5)]
        self.hands = [Counter(self.draw() for _ in range(4)) for _ in self.seats]
        self.check_wilds()
        self.deal()

    def can_draw(self):
        return self.options.endless_piles or self.pile.total() > 0

    def draw(self):
        if not self.can_draw():
            return None
        self.pile, card = +self.pile or self.deck.copy(), next(self.cards)
        assert self.pile[card] > 0
        self.pile[card] -= 1
        self.discard([])
        return card

    def discard(self, cards):
        self.discards.update(cards)
        if not self.pile.total():
            self.pile, self.discards = self.discards, Counter()

    def fill(self, slots):
        for slot in slots:
            self.row[slot] = self.draw()
        if any(self.row[slot] for slot in slots):
            self.check_wilds()

    def check_wilds(self):
        for _ in range(5):
            if self.options.three_wilds and self.row.count("wild") >= 3:
                self.discard(filter(None, self.row))
                self.row = [self.draw() for _ in range(5)]

    def deal(self):
        self.offer = []
        while len(self.offer) < self.options.tickets_dealt and (self.shuffled or self.under):
            self.offer.append(next(self.tickets))
            if self.shuffled:
                self.shuffled.remove(self.offer[-1])
            else:
                assert self.offer[-1] == self.under.pop(0)
            if self.options.endless_piles and not (self.shuffled or self.under):
                self.shuffled = list(range(len(self.board.tickets)))

    def card_moves(self, first):
        row = enumerate(self.row)
        moves = {f"draw_face_up_{s}": s for s, card in row if card and (first or card != "wild")}
        return moves | ({"draw_pile": None} if self.can_draw() else {})

    def is_free(self, route, seat):
        owned = [route for routes in self.routes for route in routes]
        twins = [sum(pair) - route for pair in self.board.twins if route in pair]
        closing = [] if self.options.own_both_twins else self.routes[seat]
        closing = owned if len(self.seats) <= 3 else closing
        return route not in owned and not set(twins) & set(closing)

    def turn_moves(self, seat):
        moves = self.card_moves(first=True)
        if self.shuffled or self.under:
            moves["draw_tickets"] = None
        for route, (_, _, length, painted) in enumerate(self.board.routes):
            if length > self.cars[seat] or not self.is_free(route, seat):
                continue
            for color in self.board.colors if painted == "grey" else [painted]:
                for wilds in range(length + 1):
                    price = +Counter({color: length - wilds, "wild": wilds})
                    if price <= self.hands[seat]:
                        name = "".join(f"{card}{count}" for card, count in price.items())
                        moves[f"claim_{route}_{name}"] = route, price
        return moves

    def moves(self):
        if self.phase == "turn":
            return self.turn_moves(self.mover)
        if self.phase == "second_card":
            return self.card_moves(first=False)
        fewest = self.options.tickets_kept_at_start if self.phase == "setup" else 1
        places = range(len(self.offer))
        sets = [s for size in range(fewest, 6) for s in itertools.combinations(places, size)]
        return {"keep_" + "_".join(map(str, kept)): kept for kept in sets}

    def play(self, name):
        seat, about = self.mover, self.moves()[name]
        if name == "draw_tickets":
            self.phase = "tickets"
            self.deal()
        elif name.startswith("keep"):
            self.keep(about)
        elif name.startswith("claim"):
            self.hands[seat] -= about[1]
            self.cars[seat] -= about[1].total()
            self.routes[seat].append(about[0])
            self.discard(about[1])
            self.fill([slot for slot, card in enumerate(self.row) if not card])
            if self.cars[seat] <= self.options.end_cars and self.last_turns is None:
                self.last_turns = 1 + len(self.seats) * self.options.last_round
            self.end_turn()
        else:
            card = self.draw() if about is None else self.row[about]
            self.hands[seat][card] += 1
            self.fill([] if about is None else [about])
            whole_turn = about is not None and card == "wild"
            if self.phase == "second_card" or whole_turn or not self.card_moves(first=False):
                self.end_turn()
            else:
                self.phase = "second_card"

    def keep(self, places):
        for place, ticket in enumerate(self.offer):
            if place in places:
                self.held[self.mover].append(ticket)
            elif self.options.return_tickets:
                self.under.append(ticket)
        self.offer = []
        if self.phase == "tickets":
            self.end_turn()
        elif self.mover == self.seats[-1]:
            self.mover, self.phase = 0, "turn"
        else:
            self.mover += 1
            self.deal()

    def end_turn(self):
        self.turn, self.mover, self.phase = (
            self.turn + 1,
            (self.mover + 1) % len(self.seats),
            "turn",
        )
        if self.last_turns is not None:
            self.last_turns -= 1
        if self.last_turns == 0 or self.turn == self.options.max_turns:
            self.phase = "over"
        elif not self.turn_moves(self.mover):
            if any(map(self.turn_moves, self.seats)):
                self.end_turn()
            else:
                self.phase = "over"

    def is_done(self, seat, ticket):
        start, goal, _ = self.board.tickets[ticket]
        reached, ends = {start}, [set(self.board.routes[r][:2]) for r in self.routes[seat]]
        for _ in ends:
            reached = reached.union(*(pair for pair in ends if pair & reached))
        return goal in reached

    def merits(self):
        """For each seat: its score, its done tickets, and whether it has the bonus."""
        owned = [[self.board.routes[route] for route in routes] for routes in self.routes]
        scored = self.phase == "over" and self.options.longest_bonus
        lines = [longest_line(routes) if scored else 0 for routes in owned]
        for seat in self.seats:
            has_bonus = lines[seat] == max(lines) > 0
            done = [self.is_done(seat, ticket) for ticket in self.held[seat]]
            score = sum(self.board.route_points[route.length - 1] for route in owned[seat])
            for ticket, is_done in zip(self.held[seat], done, strict=True):
                score += self.board.tickets[ticket].points * (1 if is_done else -1)
            yield score + self.options.longest_bonus * has_bonus, sum(done), has_bonus

    def winners(self):
        merits = [merit if self.options.tie_breaks else merit[0] for merit in self.merits()]
        return [seat for seat in self.seats if merits[seat] == max(merits)]

    def position(self):
        def counts(cards):
            return {card: cards[card] for card in self.board.cards}

        def tickets(done):
            return [
                sorted(t for t in self.held[s] if self.is_done(s, t) == done) for s in self.seats
            ]

        return {
            "turn": self.turn,
            "phase": self.phase,
            "face_up": self.row,
            "pile": counts(self.pile),
            "discards": counts(self.discards),
            "hands": [counts(hand) for hand in self.hands],
            "cars": self.cars,
            "routes": [sorted(routes) for routes in self.routes],
            "open_tickets": tickets(done=False),
            "done_tickets": tickets(done=True),
            "ticket_pile": sorted(self.shuffled + self.under),
            "offer": self.offer,
            "scores": [score for score, _, _ in self.merits()],
        }

"""Recharged for two with the Trust, in plain Python. It shares only data with the engine."""

import itertools
from collections import Counter

FUELS = ("coal", "oil", "garbage", "uranium")
STEP3 = "step3"


class Model:
    """`seen` counts the rare events that the game has reached."""

    def __init__(self, env, setup):
        self.cards = {card.number: card for card in env._rules.figures.plants}
        self.figures, self.special, self.env = env.figures, env.special_rules, env
        self.order, self.market = list(setup["turn_order"]), sorted(setup["market"])
        self.pile, self.reshuffle = list(setup["deck"]), setup["reshuffle"]
        self.on_sale = dict(zip(FUELS, env._rules.figures.fuel_start, strict=True))
        self.money, self.plants = [50, 50], [[], []]
        self.fuel, self.cities = [Counter(), Counter()], [set(), set()]
        self.round, self.step, self.card_drawn, self.uranium_ended = 1, 1, False, False
        self.trust_plants, self.trust_fuel, self.trust_left = [], Counter(), 16
        self.houses = {city: [] for city in range(len(env.cities))}
        self.regions, self.preferred, self.seen = list(setup["regions"]), setup["trust"], Counter()
        self.sale = self.buyer = None
        self.discount = self.market[0]
        self.begin("auction" if self.regions else "draft")
        if self.regions:
            self.place_trust()

    # The table

    @property
    def in_play(self):
        return {i for i, city in enumerate(self.env.cities) if city["region"] in self.regions}

    def roads(self, city):
        for a, b, cost in self.env.connections:
            if city in (a, b) and {a, b} <= self.in_play:
                yield a + b - city, cost

    def prices(self, seat):
        routes = dict.fromkeys(self.cities[seat] or self.in_play, 0)
        queue = list(routes) if self.cities[seat] else []
        for city in queue:
            for other, cost in self.roads(city):
                if routes[city] + cost < routes.get(other, 10**6):
                    routes[other] = routes[city] + cost
                    queue.append(other)
        return {
            city: route + (10, 15, 20)[len(self.houses[city])]
            for city, route in routes.items()
            if len(self.houses[city]) < self.step and city not in self.cities[seat]
        }

    def fits(self, plants, held, less=None):
        """Tries every way to share the fuel out. The plant `less` has room for one run only."""
        room = Counter()
        for plant in plants:
            room[self.cards[plant].fuels] += self.cards[plant].needs * (2 - (plant == less))
        return all(held[FUELS[kind]] <= room[(kind,)] for kind in (2, 3)) and any(
            held["coal"] <= room[(0,)] + coal and held["oil"] <= room[(1,)] + room[0, 1] - coal
            for coal in range(room[0, 1] + 1)
        )

    def reserve(self, fuel):
        held = self.fuel[0][fuel] + self.fuel[1][fuel] + self.trust_fuel[fuel]
        return (12 if fuel == "uranium" else 24) - self.on_sale[fuel] - held

    def unit_price(self, fuel):
        if self.on_sale[fuel]:
            return self.figures["fuel_prices"][FUELS.index(fuel)][-self.on_sale[fuel]]
        return (
            8 if fuel == "coal" and "coal_reserve" in self.special and self.reserve(fuel) else None
        )

    @property
    def offer(self):
        return self.market if self.step == 3 else self.market[:4]

    @property
    def mover(self):
        if self.phase == "draft":
            return self.order[len(self.regions) % 2]
        if self.sale:
            return 1 - self.sale["bidder"]
        return self.waiting[0] if self.buyer is None else self.buyer

    # The Trust

    def place_trust(self):
        placed = []
        while len(placed) < 6:
            nearby = {other for city in placed for other, _ in self.roads(city)} - set(placed)
            placed.append(next(c for c in self.preferred if c in (nearby or self.in_play)))
        for city in placed:
            self.houses[city].append("trust")
        self.trust_left -= 6

    def trust_takes_plant(self):
        if not self.offer:
            return
        plant = self.offer[-1]
        if len(self.trust_plants) == 3:
            if plant < min(self.trust_plants):
                self.seen["it takes no plant"] += 1
                return
            self.trust_plants.remove(min(self.trust_plants))
        self.trust_plants.append(plant)
        self.take(plant)
        self.draw()

    def trust_takes_fuel(self):
        for plant in sorted(self.trust_plants):
            kinds = [FUELS[kind] for kind in self.cards[plant].fuels]
            for unit in range(self.cards[plant].needs):
                in_turn = kinds[::-1] if unit % 2 else kinds
                self.seen["fuel runs out"] += not self.on_sale[in_turn[0]]
                if fuel := next((fuel for fuel in in_turn if self.on_sale[fuel]), None):
                    self.on_sale[fuel] -= 1
                    self.trust_fuel[fuel] += 1

    # The plant market

    def take(self, plant):
        self.market.remove(plant)
        self.discount = None if self.discount == plant else self.discount

    def scrap_lowest(self):
        if self.market:
            self.take(self.market[0])

    def draw(self):
        card = self.pile.pop(0) if self.pile else None
        if card == STEP3:
            self.pile.sort(key=self.reshuffle.index)
            self.card_drawn = True
            if self.phase != "auction":
                self.scrap_lowest()
        elif card and self.discount and card < self.discount:
            self.discount = None
            self.draw()
        elif card:
            self.market = sorted([*self.market, card])

    def cycle(self):
        self.scrap_lowest()
        self.draw()

    # Moves

    def legal(self):
        """Without purchases of several units, and without the picks of a draft."""
        seat = self.mover
        money, plants, held = self.money[seat], self.plants[seat], self.fuel[seat]
        if self.phase == "fuel":
            return {"pass_round"} | {
                f"buy_{fuel}_1"
                for fuel in FUELS
                if (self.unit_price(fuel) or 10**6) <= money
                and self.fits(plants, held + Counter([fuel]))
            }
        if self.phase == "build":
            prices = self.prices(seat) if len(self.cities[seat]) < 21 else {}
            return {"pass_round"} | {f"build_city_{c}" for c, p in prices.items() if p <= money}
        if self.phase == "bureaucracy":
            return {"pass_round", *self.runs()}
        if self.sale:
            return {"pass_bid"} | ({"increase_bid"} if money > self.sale["bid"] else set())
        if self.buyer is not None:
            discards = {"discard_0", "discard_1", "discard_2"}
            return discards if len(plants) > 3 else {"return_coal", "return_oil"}
        chosen = {f"auction_plant_{p}" for p in self.offer if self.minimum(p) <= money}
        return chosen | ({"pass_round"} if self.round > 1 else set())

    def minimum(self, plant):
        return 1 if plant == self.discount else plant

    def runs(self):
        plants, held, runs = self.plants[self.mover], self.fuel[self.mover], {}
        for plant in set(plants) - set(self.ran):
            kinds = [FUELS[kind] for kind in self.cards[plant].fuels]
            for units in itertools.combinations_with_replacement(kinds, self.cards[plant].needs):
                if (burnt := Counter(units)) <= held:
                    mix = "".join(f"{fuel}{count}" for fuel, count in burnt.items())
                    if self.fits(plants, held - burnt, less=plant):
                        runs[f"run_{plant}_{mix}".rstrip("_")] = plant, burnt
                    else:
                        self.seen["a hybrid's run is barred"] += 1
        return runs

    def play(self, name):
        seat, words = self.mover, name.split("_")
        match words:
            case ["pick", "region", region]:
                self.regions.append(region)
                if len(self.regions) == 3:
                    self.place_trust()
                    self.begin("auction")
            case ["auction", "plant", plant]:
                self.sale = {"plant": int(plant), "bid": self.minimum(int(plant)), "bidder": seat}
                if len(self.waiting) == 1:
                    self.sell()
            case ["increase", "bid"]:
                self.sale |= {"bid": self.sale["bid"] + 1, "bidder": seat}
            case ["pass", "bid"]:
                self.sell()
            case ["discard", slot]:
                del self.plants[seat][int(slot)]
                for fuel in FUELS:
                    while not self.fits(self.plants[seat], Counter({fuel: self.fuel[seat][fuel]})):
                        self.fuel[seat][fuel] -= 1
                self.finish_purchase()
            case ["return", fuel]:
                self.fuel[seat][fuel] -= 1
                self.finish_purchase()
            case ["buy", fuel, units]:
                for _ in range(int(units)):
                    self.money[seat] -= self.unit_price(fuel)
                    self.on_sale[fuel] = max(self.on_sale[fuel] - 1, 0)
                    self.fuel[seat][fuel] += 1
            case ["build", "city", city]:
                self.build(seat, int(city))
            case ["run", *_]:
                plant, burnt = self.runs()[name]
                self.fuel[seat] -= burnt
                self.ran.append(plant)
            case ["pass", "round"]:
                if self.phase == "bureaucracy":
                    powers = sum(self.cards[plant].powers for plant in self.ran)
                    self.money[seat] += self.figures["income"][min(powers, len(self.cities[seat]))]
                self.end_turn(seat)

    def build(self, seat, city):
        self.money[seat] -= self.prices(seat)[city]
        self.cities[seat].add(city)
        self.houses[city].append(seat)
        if self.houses[city] == [seat] and self.trust_left:
            self.houses[city].append("trust")
            self.trust_left -= 1
        elif self.houses[city] == [seat]:
            self.seen["it has no house left"] += 1

    def sell(self):
        plant, bid, self.buyer = self.sale.values()
        self.sale = None
        self.take(plant)
        self.money[self.buyer] -= bid
        self.plants[self.buyer].append(plant)
        self.uranium_ended |= plant == 39 and "uranium_ends" in self.special
        self.finish_purchase()

    def finish_purchase(self):
        seat = self.buyer
        if len(self.plants[seat]) <= 3 and self.fits(self.plants[seat], self.fuel[seat]):
            self.buyer = None
            self.draw()
            self.end_turn(seat)

    # Phases

    def begin(self, phase):
        self.phase, self.ran = phase, []
        self.waiting = self.order[::-1] if phase in ("fuel", "build") else list(self.order)

    def sort_order(self):
        self.order.sort(key=lambda s: (-len(self.cities[s]), -max(self.plants[s], default=0), s))

    def end_turn(self, seat):
        self.waiting.remove(seat)
        self.ran = []
        if not self.waiting:
            getattr(self, f"end_{self.phase}")()
        elif self.phase == "auction":
            self.trust_takes_plant()
        elif self.phase == "fuel":
            self.trust_takes_fuel()

    def end_auction(self):
        if self.discount:
            self.cycle()
        if self.card_drawn:
            self.scrap_lowest()
        self.begin_step3()
        if self.round == 1:
            self.sort_order()
        self.begin("fuel")

    def end_fuel(self):
        self.begin("build")

    def end_build(self):
        most = max(map(len, self.cities))
        if self.step == 1 and most >= 7:
            self.step = 2
            self.cycle()
        if most >= 18:
            self.seen["the end"] += 1
            self.phase = "over"
        else:
            self.begin_step3()
            self.begin("bureaucracy")

    def end_bureaucracy(self):
        self.trust_fuel = Counter()
        for fuel, due in zip(FUELS, self.figures["refill"][self.step - 1], strict=True):
            if fuel != "uranium" or not self.uranium_ended:
                self.on_sale[fuel] += min(due, self.reserve(fuel))
        if self.step == 3:
            self.cycle()
        else:
            self.pile.append(self.market.pop())
            self.draw()
        self.begin_step3()
        self.round += 1
        self.sort_order()
        self.discount = min(self.market, default=None)
        self.begin("auction")

    def begin_step3(self):
        if self.card_drawn and self.step == 1:
            self.seen[f"Step 2 is made up after the {self.phase}"] += 1
            self.cycle()
        if self.card_drawn:
            self.step, self.card_drawn = 3, False

    def position(self):
        def by_fuel(units):
            return {fuel: units[fuel] for fuel in FUELS}

        names = ("round", "step", "phase", "money", "plants", "market", "discount")
        return {name: getattr(self, name) for name in names} | {
            "turn_order": self.order,
            "fuel": list(map(by_fuel, self.fuel)),
            "cities": list(map(sorted, self.cities)),
            "fuel_market": self.on_sale,
            "auction": self.sale,
            "trust": {
                "plants": sorted(self.trust_plants),
                "fuel": by_fuel(self.trust_fuel),
                "cities": [city for city, owners in self.houses.items() if "trust" in owners],
                "houses_left": self.trust_left,
            },
        }

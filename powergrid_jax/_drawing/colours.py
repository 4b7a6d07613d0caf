"""The colours of every picture. assets/page.css has the same ones."""

INK, MUTED, FAINT, RULE = "#1f2933", "#5b6672", "#a9b1ba", "#d9dde2"
PAPER, WHITE, SEA, HIGHLIGHT = "#f5f3ee", "#ffffff", "#e9f0f4", "#ffe9a8"
# After Okabe and Ito's palette for colour-blind readers.
SEAT_COLOURS = ("#0072b2", "#e69f00", "#00805e", "#cc79a7", "#56b4e9", "#b84a00")
SEAT_INKS = (WHITE, INK, WHITE, INK, INK, WHITE)

PRINTED_BOARDS = [
    *("usa", "germany", "benelux", "france", "italy", "quebec", "brazil", "spain-portugal"),
    *("central-europe", "baden-wurttemberg", "northern-europe", "russia", "china"),
]

def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)

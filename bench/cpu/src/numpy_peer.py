"""Times NumPy for the benchmark, which writes a line and then any bytes that the line announces."""

import sys
import time

import numpy as np


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    replies.write(f"{np.__version__}\n".encode())
    replies.flush()
    while line := requests.readline():
        call, dtype, size = line.decode().split()
        keys = np.frombuffer(requests.read(int(size)), dtype).copy()
        start = time.perf_counter()
        if call == "sort":
            keys.sort()
            output = keys
        else:
            output = np.argsort(keys, kind="stable")
        replies.write(f"{time.perf_counter() - start}\n".encode())
        replies.write(output.data)
        replies.flush()


if __name__ == "__main__":
    main()

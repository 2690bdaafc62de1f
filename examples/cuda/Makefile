# make run, with lanewise where pkg-config finds it. NVCCFLAGS may add -I for CUB's headers.
ARCH ?= native
LANEWISE = $(shell pkg-config --cflags --libs lanewise)
LANEWISE += -Xlinker -rpath=$(shell pkg-config --variable=prefix lanewise)/lib

run: example operators.ptx
	./example operators.ptx

example: main.cu operators.cu
	nvcc -O2 -std=c++17 -arch=$(ARCH) $(NVCCFLAGS) main.cu $(LANEWISE) -o $@

# Without -rdc, nvcc drops a function that no kernel calls.
operators.ptx: operators.cu
	nvcc -ptx -rdc=true -arch=sm_75 $< -o $@

.PHONY: run

# Builds the cases' programs in the current directory.
SOURCES := $(HERE)/everyday
ARCHITECTURE ?= native
NVCC := nvcc -std=c++17 -arch=$(ARCHITECTURE) -g
SHARED := --cudart shared -Xlinker -rpath=$(CUDA_HOME)/lib64

all: freed_argument mesh mesh_static mesh_no_lineinfo libprojector.so

freed_argument: $(SOURCES)/freed_argument.cu
	$(NVCC) -lineinfo $< -o $@ $(SHARED)

mesh: $(SOURCES)/mesh.cu
	$(NVCC) -O2 -lineinfo $< -o $@ $(SHARED)

mesh_static: $(SOURCES)/mesh.cu
	$(NVCC) -O2 -lineinfo $< -o $@ --cudart static

mesh_no_lineinfo: $(SOURCES)/mesh.cu
	$(NVCC) -O2 $< -o $@ $(SHARED)

libprojector.so: $(SOURCES)/projector.cu
	$(NVCC) -O2 -lineinfo -shared -Xcompiler -fPIC $< -o $@

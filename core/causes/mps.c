/* The server of NVIDIA's Multi-Process Service (MPS) would not serve this process. Each status says why. */
#include "causes/rules.h"

static const struct {
    int status;
    char id[16];
    char summary[88];
    char fix[120];
} refusals[] = {
    {CUDA_ERROR_MPS_CONNECTION_FAILED, "driver-state", "the driver could not connect to MPS",
     "Check that CUDA_MPS_PIPE_DIRECTORY is the daemon's, and that its server can start, and for this user."},
    {CUDA_ERROR_MPS_RPC_FAILURE, "driver-state", "a request from the driver to the MPS server failed",
     "Start the process again. The server may have ended, as it can when another client faults."},
    {CUDA_ERROR_MPS_SERVER_NOT_READY, "device-busy", "the MPS server is not taking new clients",
     "After a client's fault it takes none until all those on that GPU have ended. End them, or wait."},
    {CUDA_ERROR_MPS_MAX_CLIENTS_REACHED, "device-busy", "the MPS server has as many clients as the GPU can take",
     "Run fewer processes on each GPU."},
    {CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED, "device-busy", "the MPS server has no connection to the GPU left",
     "Run fewer processes on each GPU, or lower CUDA_DEVICE_MAX_CONNECTIONS."},
};

void mps_refusal(const struct facts *facts, struct causes *causes)
{
    for (size_t i = 0; i < COUNT(refusals); i++) {
        if (!failed_with(facts, refusals[i].status))
            continue;

        struct cause *cause = add_cause(causes, refusals[i].id, CERTAIN, "%s", refusals[i].summary);
        add_fix(cause, "%s", refusals[i].fix);
        add_fix(cause, "MPS's own logs say more: they are in the daemon's CUDA_MPS_LOG_DIRECTORY.");
        return;
    }
}

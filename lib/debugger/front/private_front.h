// A front for one caller, who has the same rights. It answers one request at a time.
#pragma once

// Takes over the process, and returns when the caller has gone.
void private_front_run(int socket);

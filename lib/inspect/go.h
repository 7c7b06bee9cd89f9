// Lists Go functions with their inline trees and frame sizes.
#pragma once

#include "go/binary.h"
#include "go/object.h"
#include "inspect/inspection.h"

void inspect_go_binary(const struct go_binary *binary, struct inspection *inspection);
void inspect_go_objects(const struct go_objects *objects, struct inspection *inspection);

// The combinations that MPI's own operations lack, or get wrong.
#ifndef PLAIT_COLLECTIVE_COMBINE_H
#define PLAIT_COLLECTIVE_COMBINE_H

#include "plait/collective.h"

// For MPI_Op_create(), or NULL where MPI's own operation is right.
MPI_User_function *combining_function(plait_scalar type, plait_combination how);

#endif

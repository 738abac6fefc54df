/* cl_heddle_worker_query: tells where a command ran. */
#ifndef HEDDLE_CL_EXT_HEDDLE_H
#define HEDDLE_CL_EXT_HEDDLE_H

#define cl_heddle_worker_query 1
#define CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME "cl_heddle_worker_query"

/* A cl_event_info whose answer is a char[]: the name of the worker that ran the event's command, as HEDDLE_STATS prints
   it. It is empty until the command is complete, and for one that needed no worker, such as a marker.
   The value is not registered with Khronos: ask only a platform that lists the extension. */
#define CL_EVENT_WORKER_NAME_HEDDLE 0x48440001

#endif

/* The agent: a static cudabox that cannot build, sent to servers so that they need nothing installed. */
#pragma once

#include "base/context.h"

/* Its name among the embedded files, where it is compressed. */
#define EMBEDDED_AGENT "cudabox-agent"
/* Comes before the JSON that its `survey` and `suite` print. */
#define AGENT_ANSWER "--cudabox answer--"

/* What it keeps in its base folder there. */
#define AGENT_IMAGES "images"
#define AGENT_WORK "work"

/* Answers wire.h's messages on stdin and stdout until the line closes. The current folder is the base. */
void agent_serve(struct context *ctx);

/* Makes bundles, and looks into bundles and the disk cache. Running from them needs only <kerna/kerna.h>. */
#ifndef KERNA_DEPLOY_H
#define KERNA_DEPLOY_H

#include <kerna/kerna.h>

#endif

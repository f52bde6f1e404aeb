/* Numbered products of sizes, and what is proved of their ratios. Only src/shape includes this. */
#ifndef PL_SHAPE_PRODUCT_H
#define PL_SHAPE_PRODUCT_H

#include "shape/dim.h"

enum { PL_MAX_PRODUCTS = 128, PL_MAX_FACTORS = 15 };

/* Factors by their numbers, in ascending order. The places past `degree` are 0. */
typedef struct pl_product_of_sizes {
    uint8_t degree, factors[PL_MAX_FACTORS];
} pl_product_of_sizes;

/* Start it zeroed, but for its algebra. Factors are static sizes that are at least 0. */
typedef struct pl_products {
    pl_algebra algebra;
    int factor_count, count;
    pl_dim factors[PL_MAX_PRODUCTS + 1]; /* From number 1 on; number 0 stands for 1. */
    pl_product_of_sizes items[PL_MAX_PRODUCTS];
    /* The ratios that have been asked for, as encoded powers of two. */
    uint8_t factor_ratios[PL_MAX_PRODUCTS + 1][PL_MAX_PRODUCTS + 1];
    uint8_t ratios[PL_MAX_PRODUCTS][PL_MAX_PRODUCTS];
} pl_products;

/* Multiplies a product by a size. False if there is no room. */
bool pl_product_include(pl_products *products, pl_product_of_sizes *product, pl_dim factor);

/* The number of a product, or -1 if it is new and there is no room. */
int pl_product_number(pl_products *products, const pl_product_of_sizes *product);

/* A power of two r such that product a >= r * product b under the conditions, or else 0. */
double pl_product_ratio(pl_products *products, int a, int b);

#endif

//! What an installed program needs and offers.

<?xml version="1.0" encoding="UTF-8"?>
<!-- A gene that is silenced while its own protein is bound to it. The rates are made up, and are per minute. -->
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="self_repressor" substanceUnits="item" extentUnits="item">
    <listOfCompartments>
      <compartment id="cell" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="Free" compartment="cell" initialAmount="1" hasOnlySubstanceUnits="true"
               boundaryCondition="false" constant="false"/>
      <species id="Bound" compartment="cell" initialAmount="0" hasOnlySubstanceUnits="true"
               boundaryCondition="false" constant="false"/>
      <species id="Protein" compartment="cell" initialAmount="0" hasOnlySubstanceUnits="true"
               boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="k_make" value="2" constant="true"/>
      <parameter id="k_bind" value="0.05" constant="true"/>
      <parameter id="k_release" value="0.5" constant="true"/>
      <parameter id="k_decay" value="0.1" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="make" reversible="false">
        <listOfReactants>
          <speciesReference species="Free" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Free" stoichiometry="1" constant="true"/>
          <speciesReference species="Protein" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>k_make</ci><ci>Free</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="bind" reversible="false">
        <listOfReactants>
          <speciesReference species="Free" stoichiometry="1" constant="true"/>
          <speciesReference species="Protein" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Bound" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>k_bind</ci><ci>Free</ci><ci>Protein</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="release" reversible="false">
        <listOfReactants>
          <speciesReference species="Bound" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Free" stoichiometry="1" constant="true"/>
          <speciesReference species="Protein" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>k_release</ci><ci>Bound</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="decay" reversible="false">
        <listOfReactants>
          <speciesReference species="Protein" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>k_decay</ci><ci>Protein</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
